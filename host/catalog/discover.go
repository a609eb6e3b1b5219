package catalog

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/client"
)

// PluginPrefix starts the file name of every plugin in plugin_dir.
const PluginPrefix = "tidemark-plugin-"

// loginEnv is what the SQL Server driver's Kerberos and Entra logins read. Only the bundle sees it.
var loginEnv = []string{
	"KRB5_CONFIG", "KRB5CCNAME", "KRB5_KTNAME",
	"AZURE_CLIENT_ID", "AZURE_TENANT_ID", "AZURE_FEDERATED_TOKEN_FILE", "AZURE_AUTHORITY_HOST", "IDENTITY_ENDPOINT", "IDENTITY_HEADER",
}

// discover lists the plugins to start, the bundle first. The host reads the collector files
// and hands them over, so that a bundle that restarts serves the files that were checked.
func discover(cfg *config.Config, bundle client.Command) (commands []client.Command, faults schemas.Faults) {
	list := func(field, dir string) (names []string) {
		if dir == "" {
			return nil
		}
		entries, err := os.ReadDir(dir)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			faults = append(faults, cfg.Fault(field, "cannot read the folder %s: %v; make it, or correct the path, which is relative to this file", dir, pathErr.Err))
		}
		for _, entry := range entries {
			if info, err := os.Stat(filepath.Join(dir, entry.Name())); !strings.HasPrefix(entry.Name(), ".") && (err != nil || !info.IsDir()) {
				names = append(names, entry.Name())
			}
		}
		return names
	}

	bundle.Name, bundle.Env = BundleName, slices.Concat(bundle.Env, config.Plugin{Env: loginEnv}.Environ())
	for _, name := range list("collector_dir", cfg.CollectorDir) {
		if !slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name))) {
			continue
		}
		path := filepath.Join(cfg.CollectorDir, name)
		if content, err := config.ReadFile(path); err != nil {
			faults = append(faults, schemas.Fault{File: path, Message: err.Error()})
		} else {
			bundle.Files = append(bundle.Files, &protocol.File{Path: protocol.ValidText(path), Content: content})
		}
	}
	commands = []client.Command{bundle}
	names := []string{BundleName}
	for _, file := range list("plugin_dir", cfg.PluginDir) {
		name, ok := strings.CutPrefix(strings.TrimSuffix(file, ".exe"), PluginPrefix)
		path := filepath.Join(cfg.PluginDir, file)
		switch {
		case !ok:
		case slices.Contains(names, name):
			faults = append(faults, schemas.Fault{File: path, Message: "another plugin is also named " + name + "; rename the file"})
		default:
			commands, names = append(commands, client.Command{Name: name, Path: path}), append(names, name)
		}
	}
	for name, settings := range cfg.Plugins {
		if i := slices.Index(names, name); i >= 0 {
			commands[i].Env = slices.Concat(commands[i].Env, settings.Environ())
		} else {
			faults = append(faults, cfg.Fault("plugins."+name, "unknown plugin %q; %s", name, schemas.Suggest(name, names)))
		}
	}
	return commands, faults
}
