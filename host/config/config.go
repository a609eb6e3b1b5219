// Package config reads the host's config file.
package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
)

// Defaults for what a config leaves out.
const (
	DefaultFile           = "tidemark.yaml"
	DefaultListen         = "127.0.0.1:8470"
	DefaultRetention      = 30 * 24 * time.Hour
	DefaultMaxConnections = 4
	// LocalURL is the machine that the host runs on.
	LocalURL = "local://"
)

// Config is a config file. After [Load] its paths are absolute and its defaults filled in.
type Config struct {
	Store             string               `yaml:"store" doc:"A PostgreSQL URL. Leave it out for DuckDB in data_dir."`
	StorePasswordEnv  string               `yaml:"store_password_env" doc:"The environment variable that holds the store's password."`
	StorePasswordFile string               `yaml:"store_password_file" doc:"The file that holds the store's password."`
	DataDir           string               `yaml:"data_dir" doc:"The folder for the DuckDB store and the token. Default: ./data."`
	Listen            string               `yaml:"listen" doc:"The address for HTTP. Default: 127.0.0.1:8470."`
	PluginDir         string               `yaml:"plugin_dir" doc:"The folder of executables named tidemark-plugin-*. Default: ./plugins, if there is one."`
	CollectorDir      string               `yaml:"collector_dir" doc:"The folder of collector files. Default: ./collectors, if there is one."`
	CensusPin         string               `yaml:"census_pin" doc:"A file from census --pin. A census that differs from it is refused."`
	Retention         time.Duration        `yaml:"retention" doc:"How long rows and log lines are kept. Default: what each collector declares, or else 30d, and 60d for the log."`
	Lease             time.Duration        `yaml:"lease" doc:"How long a host on a PostgreSQL store may be silent before others take its servers. Default: 15s."`
	Defaults          Settings             `yaml:"defaults" doc:"Settings for every server that does not have its own."`
	Servers           []Server             `yaml:"servers" doc:"The servers to watch. Leave it out for the local machine."`
	Collectors        map[string]Collector `yaml:"collectors" doc:"Settings by collector name."`
	Plugins           map[string]Plugin    `yaml:"plugins" doc:"Settings by plugin name: its file's name after tidemark-plugin-."`
	Alerts            Alerts               `yaml:"alerts" doc:"Alert rules and where their messages go."`

	// File is empty when there is no config file.
	File  string        `yaml:"-"`
	Lines schemas.Lines `yaml:"-"`
}

// Collector overrides what a collector declares.
type Collector struct {
	Enabled    *bool         `yaml:"enabled" doc:"false turns it off on every server. true turns on one that is off by default."`
	Tags       []string      `yaml:"tags" doc:"Run it only on the servers that have one of these tags."`
	ExceptTags []string      `yaml:"except_tags" doc:"Do not run it on the servers that have one of these tags."`
	Interval   time.Duration `yaml:"interval" doc:"Time between runs."`
	Timeout    time.Duration `yaml:"timeout" doc:"The longest silence from the source before a run fails."`
	Retention  time.Duration `yaml:"retention" doc:"How long its rows are kept."`
	Options    Options       `yaml:"options" doc:"Handed to the plugin."`
}

// RunsOn says whether the config has a collector run on a server of its engine.
// One that is off by default runs where the config asks for it: by enabled, by tag or in the server's list.
func (c *Config) RunsOn(d *schemas.Declaration, server *Server) bool {
	settings := c.Collectors[d.Name]
	listed, tagged := slices.Contains(server.Collectors, d.Name), server.hasAny(settings.Tags)
	if server.Collectors != nil && !listed || settings.Tags != nil && !tagged || server.hasAny(settings.ExceptTags) {
		return false
	}
	return *cmp.Or(settings.Enabled, new(!d.Disabled || listed || tagged))
}

// Plugin is the settings of one executable in plugin_dir.
type Plugin struct {
	Env []string `yaml:"env" doc:"Names of the host's environment variables that this plugin may also see."`
}

// Options is settings that only a plugin understands.
type Options map[string]any

// JSON is the options as a plugin gets them.
func (o Options) JSON() (string, error) {
	if len(o) == 0 {
		return "", nil
	}
	encoded, err := json.Marshal(o)
	return string(encoded), err
}

// Load reads a config file: for "", tidemark.yaml in the working folder if there is one.
// It returns all faults at once. The config is nil only if the file could not be read at all.
func Load(file string) (*Config, schemas.Faults) {
	if _, err := os.Stat(DefaultFile); file == "" && err == nil {
		file = DefaultFile
	}
	c := &Config{File: file}
	var faults schemas.Faults
	if file != "" {
		data, err := ReadFile(file)
		if err != nil {
			return nil, schemas.Faults{{File: file, Message: err.Error()}}
		}
		if c.Lines, faults = schemas.DecodeYAML(file, data, c); c.Lines == nil {
			return nil, faults
		}
	}
	faults = slices.Concat(faults, c.check(), c.checkAlerts())
	if err := c.fillIn(); err != nil {
		return nil, append(faults, schemas.Fault{File: file, Message: err.Error()})
	}
	return c, faults
}

// Fault reports a problem with a field, such as "servers[2].url".
func (c *Config) Fault(field, format string, args ...any) schemas.Fault {
	return schemas.Fault{File: c.File, Line: c.Lines.Of(field), Fields: []string{field}, Message: fmt.Sprintf(format, args...)}
}

func (c *Config) check() (faults schemas.Faults) {
	refuse := func(field, format string, args ...any) { faults = append(faults, c.Fault(field, format, args...)) }
	options := func(field string, o Options) {
		if _, err := o.JSON(); err != nil {
			refuse(field+".options", "they must be expressible as JSON; quote keys that are not text, and leave out .inf and .nan")
		}
	}
	settings := func(field string, s Settings) {
		if s.PasswordEnv != "" && s.PasswordFile != "" {
			refuse(field+".password_file", "there is also a password_env; keep one")
		}
		if _, set := c.Lines[field+".max_connections"]; set && s.MaxConnections < 1 {
			refuse(field+".max_connections", "must be 1 or more")
		}
		options(field, s.Options)
	}
	if c.Store != "" && EngineOf(c.Store) != schemas.PostgreSQL && !strings.HasPrefix(c.Store, "postgres://") && !strings.HasPrefix(c.Store, "postgresql://") {
		refuse("store", "not a PostgreSQL URL; write postgres://user@host/database, or leave it out for DuckDB in data_dir")
	}
	if c.StorePasswordEnv != "" && c.StorePasswordFile != "" {
		refuse("store_password_file", "there is also a store_password_env; keep one")
	}
	if _, _, err := net.SplitHostPort(cmp.Or(c.Listen, DefaultListen)); err != nil {
		refuse("listen", "%q is not a host and a port; write it as %s", c.Listen, DefaultListen)
	}
	if c.Lease != 0 && c.Lease < time.Second {
		refuse("lease", "%s is too short; use 1s or more", c.Lease)
	}
	settings("defaults", c.Defaults)
	for i, s := range c.Servers {
		settings(fmt.Sprintf("servers[%d]", i), s.Settings)
	}
	c.listServers(refuse)
	for name, collector := range c.Collectors {
		if collector.Interval != 0 && collector.Interval < schemas.MinInterval {
			refuse("collectors."+name+".interval", "%s is too short; use %s or more", collector.Interval, schemas.MinInterval)
		}
		options("collectors."+name, collector.Options)
		for key, tags := range map[string][]string{"tags": collector.Tags, "except_tags": collector.ExceptTags} {
			for _, tag := range tags {
				if err := c.hasTag(tag); err != nil {
					refuse("collectors."+name+"."+key, "%v", err)
				}
			}
		}
	}
	return faults
}

func (c *Config) fillIn() error {
	base, err := filepath.Abs(filepath.Dir(c.File))
	if err != nil {
		return err
	}
	if c.File == "" { // so that a command in any folder finds the store
		c.DataDir = userDataDir()
	}
	c.DataDir, c.Listen = cmp.Or(c.DataDir, "data"), cmp.Or(c.Listen, DefaultListen)
	for name, dir := range map[string]*string{"plugins": &c.PluginDir, "collectors": &c.CollectorDir} {
		// Only beside a config: with none, the working folder may be anyone's.
		if info, err := os.Stat(filepath.Join(base, name)); *dir == "" && c.File != "" && err == nil && info.IsDir() {
			*dir = name
		}
	}
	paths := []*string{&c.DataDir, &c.PluginDir, &c.CollectorDir, &c.CensusPin, &c.StorePasswordFile}
	for i := range c.Servers {
		paths = append(paths, &c.Servers[i].PasswordFile)
	}
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(base, *path)
		}
	}
	return nil
}

// userDataDir is empty for an account without a home.
func userDataDir() string {
	dir := os.Getenv("XDG_DATA_HOME")
	switch home, _ := os.UserHomeDir(); {
	case filepath.IsAbs(dir):
	case home == "":
		return ""
	case runtime.GOOS == "windows" || runtime.GOOS == "darwin":
		dir, _ = os.UserConfigDir()
	default:
		dir = filepath.Join(home, ".local", "share")
	}
	return filepath.Join(dir, "tidemark")
}
