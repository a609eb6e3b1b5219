package plugintest

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
)

const giveServer = "name one with --config, or in plugintest.Config's Servers"

// scheme is that of the server's URL, or "".
func (s Server) scheme() string {
	if scheme, _, ok := strings.Cut(s.URL, "://"); ok && !strings.ContainsAny(scheme, "=; ") {
		return strings.ToLower(scheme)
	}
	return ""
}

// schemes lists the URL schemes of the stream's engine, the usual one first.
func (s *stream) schemes() (schemes []string) {
	for _, engine := range s.kit.plugin.Description.Engines {
		if engine.Name == s.Engine {
			for _, scheme := range engine.UrlSchemes {
				schemes = append(schemes, strings.ToLower(scheme))
			}
		}
	}
	if s.Engine == schemas.PostgreSQL {
		schemes = append(schemes, "postgres")
	}
	return append(schemes, s.Engine)
}

func (s *stream) suits(server Server) bool {
	switch {
	case server.Collectors != nil && !slices.Contains(server.Collectors, s.Name):
		return false
	case server.Engine != "":
		return server.Engine == s.Engine
	}
	return server.scheme() == "" || slices.Contains(s.schemes(), server.scheme())
}

// chooseServer finds the stream's server, or makes one up. It reports whether there is one to try.
func (s *stream) chooseServer() bool {
	if i := slices.IndexFunc(s.kit.Servers, s.suits); i >= 0 {
		s.server = s.kit.Servers[i]
	}
	s.madeUp = s.server.URL+s.server.Options+s.server.CollectorOptions[s.Name] == "" && s.feed == nil
	s.server.Name = cmp.Or(s.server.Name, s.Engine)
	if s.server.URL == "" {
		// Given no address, a database driver would pick a server of its own.
		if slices.ContainsFunc(s.schemes(), func(scheme string) bool {
			return scheme == "postgres" || scheme == schemas.PostgreSQL || scheme == schemas.SQLServer
		}) {
			return false
		}
		s.server.URL = s.schemes()[0] + "://"
	}
	return true
}

// settleSecret gives a server that has no address, and so no login to spoil, a password to watch for.
func (s *stream) settleSecret() (err error) {
	if s.server.ReadSecret != nil {
		s.server.Secret, err = s.server.ReadSecret()
	}
	if s.server.Secret == "" && strings.HasSuffix(s.server.URL, "://") {
		s.server.Secret = canary
	}
	s.kit.secrets.learn(s.server)
	return err
}

// connect does what the host does before a stream's first run in a process.
func (s *stream) connect(ctx context.Context) error {
	if err := s.kit.start(ctx); err != nil || s.connected == s.kit.plugin {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout())
	defer cancel()
	plugin := s.kit.plugin
	err := plugin.Configure(ctx, &protocol.ConfigureRequest{
		Handle: s.server.Name, Engine: s.Engine, Url: s.server.URL, Secret: s.server.Secret,
		OptionsJson: s.server.Options, CollectorOptionsJson: s.server.CollectorOptions,
	})
	if err != nil {
		return err
	}
	if s.probe, err = plugin.Probe(ctx, &protocol.ProbeRequest{Handle: s.server.Name, Collectors: []string{s.Name}}); err != nil {
		return err
	}
	s.connected = plugin
	return s.probe.Plans[s.Name].GetError().Err()
}
