package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tidemark/tidemark/schemas"
)

// MaxServers is the most that one config may list.
const MaxServers = 10_000

// placeholder stands for each of an entry's names.
const placeholder = "{name}"

// Server is one server to watch. In the file an entry may stand for several; after [Load] each has its own.
type Server struct {
	Name  string   `yaml:"name" doc:"Its name in the store. Rows and marks follow the name, not the URL."`
	Names []string `yaml:"names" doc:"In place of name: a server for each of these, which {name} stands for in url and password_file."`
	URL   string   `yaml:"url" required:"true" doc:"postgres://…, sqlserver://…, either driver's key=value form, local://, or a plugin's own scheme."`
	Settings

	// Entry is where the file has it, such as "servers[2]".
	Entry string `yaml:"-"`
}

// Settings is the part of a server that can be shared.
type Settings struct {
	PasswordEnv    string   `yaml:"password_env" doc:"The environment variable that holds the password."`
	PasswordFile   string   `yaml:"password_file" doc:"The file that holds the password. {name} stands for the server's name."`
	Tags           []string `yaml:"tags" doc:"Labels by which collectors, alerts and --tag choose servers."`
	Collectors     []string `yaml:"collectors" doc:"The collectors to run. Leave it out for all that apply."`
	MaxConnections int      `yaml:"max_connections" doc:"How many runs may use the server at once. Default: 4."`
	Options        Options  `yaml:"options" doc:"Handed to the plugin."`
}

// listServers replaces the file's entries by the servers that they stand for, each with its defaults.
func (c *Config) listServers(refuse func(field, format string, args ...any)) {
	entries := c.Servers
	if entries == nil {
		entries = []Server{{Name: "local", URL: LocalURL}}
	}
	c.Servers = make([]Server, 0, len(entries))
	fields := map[string]string{}
	for i, entry := range entries {
		entry.Entry = fmt.Sprintf("servers[%d]", i)
		entry.check(refuse)
		entry.inherit(c.Defaults)
		for field, server := range entry.each {
			if len(c.Servers) == MaxServers {
				refuse(field, "over the limit of %d servers; divide them among several hosts", MaxServers)
				return
			}
			switch first, duplicate := fields[strings.ToLower(server.Name)]; {
			case strings.TrimSpace(server.Name) == "":
				refuse(field, "missing; give the server a name")
			case strings.ContainsFunc(server.Name, unicode.IsControl) || len(server.Name) > 200:
				refuse(field, "must be one line of at most 200 bytes")
			case duplicate:
				refuse(field, "duplicate: line %d also names a server %q; rename one", c.Lines.Of(first), server.Name)
			}
			fields[strings.ToLower(server.Name)], c.Servers = field, append(c.Servers, server)
		}
	}
}

func (s *Server) check(refuse func(field, format string, args ...any)) {
	switch {
	case s.URL == "":
		refuse(s.Entry+".url", "missing; add one such as postgres://monitor@db.example/app")
	case len(s.Names) > 1 && !strings.Contains(s.URL, placeholder):
		refuse(s.Entry+".url", "all the names would be one server; put %s where the URLs differ, as in postgres://monitor@%[1]s.example/app", placeholder)
	}
	if s.Name != "" && s.Names != nil {
		refuse(s.Entry+".names", "there is also a name; keep one")
	}
	for i, name := range s.Names {
		// YAML reads names without commas, or on lines without dashes, as one text.
		if strings.ContainsFunc(name, unicode.IsSpace) {
			refuse(fmt.Sprintf("%s.names[%d]", s.Entry, i), "%.80q holds a space; write the list as [first, second]", name)
		}
	}
}

// each yields an entry's servers, with the field that names each.
func (s *Server) each(yield func(string, Server) bool) {
	named := func(name string) Server {
		server := *s
		server.Name, server.Names, server.PasswordFile = name, nil, strings.ReplaceAll(s.PasswordFile, placeholder, name)
		return server
	}
	if len(s.Names) == 0 {
		yield(s.Entry+".name", named(s.Name))
	}
	for i, name := range s.Names {
		server := named(name)
		server.URL = strings.ReplaceAll(s.URL, placeholder, name)
		if !yield(fmt.Sprintf("%s.names[%d]", s.Entry, i), server) {
			return
		}
	}
}

func (s *Settings) inherit(defaults Settings) {
	if s.PasswordEnv == "" && s.PasswordFile == "" {
		s.PasswordEnv, s.PasswordFile = defaults.PasswordEnv, defaults.PasswordFile
	}
	if s.Tags == nil {
		s.Tags = defaults.Tags
	}
	if s.Collectors == nil {
		s.Collectors = defaults.Collectors
	}
	s.MaxConnections = max(cmp.Or(s.MaxConnections, defaults.MaxConnections, DefaultMaxConnections), 1)
	for key, value := range defaults.Options {
		if s.Options == nil {
			s.Options = Options{}
		}
		if _, own := s.Options[key]; !own {
			s.Options[key] = value
		}
	}
}

func (s *Settings) hasAny(tags []string) bool {
	return slices.ContainsFunc(tags, func(tag string) bool { return slices.Contains(s.Tags, tag) })
}

// ServerNames lists the servers in the config's order.
func (c *Config) ServerNames() []string {
	names := make([]string, len(c.Servers))
	for i, server := range c.Servers {
		names[i] = server.Name
	}
	return names
}

// HasServer is an error, which says what was meant, unless the config has a server of this name.
func (c *Config) HasServer(name string) error {
	if names := c.ServerNames(); !slices.Contains(names, name) {
		return fmt.Errorf("unknown server %q; %s", name, schemas.Suggest(name, names))
	}
	return nil
}

// Tags lists those that any server has.
func (c *Config) Tags() []string {
	tags := map[string]bool{}
	for _, server := range c.Servers {
		for _, tag := range server.Tags {
			tags[tag] = true
		}
	}
	return slices.Sorted(maps.Keys(tags))
}

func (c *Config) hasTag(tag string) error {
	if tags := c.Tags(); !slices.Contains(tags, tag) {
		return fmt.Errorf("no server has the tag %q; %s", tag, schemas.Suggest(tag, tags))
	}
	return nil
}

// Select names the servers that have one of the names or one of the tags. With neither, it names all.
func (c *Config) Select(names, tags []string) (selected []string, err error) {
	for _, name := range names {
		err = cmp.Or(err, c.HasServer(name))
	}
	for _, tag := range tags {
		err = cmp.Or(err, c.hasTag(tag))
	}
	for _, server := range c.Servers {
		if len(names)+len(tags) == 0 || slices.Contains(names, server.Name) || server.hasAny(tags) {
			selected = append(selected, server.Name)
		}
	}
	return selected, err
}
