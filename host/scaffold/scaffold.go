// Package scaffold writes a new plugin module that builds, collects and passes the conformance kit as it is.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"text/template"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/schemas"
)

//go:embed template
var templateFiles embed.FS

var templates = template.Must(template.ParseFS(templateFiles, "template/*.tmpl"))

// Plugin is a module that has been written.
type Plugin struct {
	Dir       string
	Collector string
	// Program is the module's name, and so its executable's.
	Program string
	// Checkout is the folder that the module takes the SDK from. It is empty if none was found.
	Checkout string
}

// SDK is the module that holds the SDK.
func (Plugin) SDK() string { return sdkModule }

// New writes a module in dir, unless that would overwrite a file. Without a checkout it looks for
// the one that this program was built from. Taken lists the names that the collector must not have.
func New(dir, checkout string, taken []string) (Plugin, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return Plugin{}, err
	}
	p := Plugin{Dir: dir, Collector: collectorName(filepath.Base(absolute), taken)}
	p.Program = catalog.PluginPrefix + strings.ReplaceAll(p.Collector, "_", "-")
	if p.Checkout = checkout; checkout == "" {
		p.Checkout = findCheckout()
	} else if p.Checkout, err = filepath.Abs(checkout); err != nil {
		return p, err
	}
	files, err := moduleFiles(p.Program, p.Checkout)
	if err != nil {
		return p, err
	}
	for _, name := range []string{"main.go", "main_test.go", "tidemark.yaml", ".gitignore"} {
		var content bytes.Buffer
		if err := templates.ExecuteTemplate(&content, strings.TrimPrefix(name, ".")+".tmpl", p); err != nil {
			return p, err
		}
		files[name] = content.Bytes()
	}
	if exists(filepath.Join(dir, ".gitignore")) { // a fresh clone has one, and it is no part of the plugin
		delete(files, ".gitignore")
	}
	return p, write(dir, files)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// write makes all the files or none.
func write(dir string, files map[string][]byte) error {
	names := slices.Sorted(maps.Keys(files))
	if present := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !exists(filepath.Join(dir, name)) }); len(present) > 0 {
		return fmt.Errorf("%s already has %s, and nothing is overwritten; name a new folder", dir, strings.Join(present, ", "))
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("%w; name a folder that can be made", err)
	}
	for i, name := range names {
		if err := os.WriteFile(filepath.Join(dir, name), files[name], 0o644); err != nil {
			for _, written := range names[:i] {
				err = errors.Join(err, os.Remove(filepath.Join(dir, written)))
			}
			return fmt.Errorf("%w; name a folder that can be written", err)
		}
	}
	return nil
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Words that a table's name would have to be quoted for, in the first query that its author types.
var reserved = strings.Fields(`all analyse analyze and any anti array as asc asof asymmetric at authorization binary both by case cast check
	collate collation column concurrently constraint create cross current_catalog current_date current_role current_schema current_time
	current_timestamp current_user default deferrable desc describe distinct do else end except false fetch for foreign freeze from full glob
	grant group having ilike in initially inner intersect into is isnull join lambda lateral leading left like limit localtime localtimestamp
	natural not notnull null offset on only or order outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify references
	returning right select semi session_user show similar some summarize symmetric system_user table tablesample then to trailing true union
	unique unpack unpivot user using variadic verbose when where window with`)

// collectorName makes a name that the host accepts of any folder's name.
func collectorName(folder string, taken []string) string {
	const suffix = "_events"
	name := strings.Trim(notInName.ReplaceAllString(strings.TrimPrefix(strings.ToLower(folder), catalog.PluginPrefix), "_"), "_")
	if name == "" || name[0] <= '9' {
		name = "plugin_" + name
	}
	name = strings.TrimRight(name[:min(len(name), schemas.MaxNameLength-len(suffix))], "_")
	if slices.Contains(slices.Concat(taken, reserved, schemas.HostTables, []string{catalog.BundleName}), name) {
		name += suffix
	}
	return name
}

// NextSteps tells the author what was written, and the commands that prove it and collect with it.
func (p Plugin) NextSteps() string {
	program := "plugins/" + p.Program
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	text := fmt.Sprintf("Wrote a plugin with the collector %s in %s.\n", p.Collector, p.Dir)
	steps := []string{"cd " + quote(p.Dir)}
	if p.Checkout != "" {
		text += fmt.Sprintf("It takes the SDK from %s.\n", p.Checkout)
	} else {
		text += "It does not build yet: the SDK is not published, and no checkout of Tidemark was found.\nPut the path of one in place of CHECKOUT.\n"
		steps = append(steps, fmt.Sprintf("go mod edit -replace %s=CHECKOUT", sdkModule), "go mod tidy")
	}
	steps = append(steps, "go test", "go build -o "+program, "tidemark plugin test "+program,
		"tidemark collect", fmt.Sprintf(`tidemark query "SELECT * FROM %s"`, p.Collector))
	return text + "\nNext:\n  " + strings.Join(steps, "\n  ") + "\n"
}

var plainPath = regexp.MustCompile(`^[\w./:-]+$`)

// quote makes a path one word for cd.
func quote(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	switch {
	case plainPath.MatchString(path):
		return path
	case runtime.GOOS == "windows":
		return `"` + path + `"`
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
