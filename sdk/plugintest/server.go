package plugintest

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk"
)

const giveServer = "name one with --config, or in plugintest.Config's Servers"

// chooseServer finds the stream's server, or makes one up. It reports whether there is one to try.
func (s *stream) chooseServer() bool {
	i := slices.IndexFunc(s.kit.Servers, func(server Server) bool {
		return cmp.Or(server.Engine, s.Engine) == s.Engine && (len(server.Collectors) == 0 || slices.Contains(server.Collectors, s.Name))
	})
	if s.madeUp = i < 0; !s.madeUp {
		s.server = s.kit.Servers[i]
	}
	if s.server.URL == "" {
		scheme := s.scheme()
		// Given no address, a database driver picks a server of its own.
		if slices.Contains([]string{schemas.PostgreSQL, "postgres", schemas.SQLServer}, scheme) {
			return false
		}
		s.server.URL = scheme + "://"
	}
	if s.server.Secret == "" && s.server.URL == s.scheme()+"://" {
		s.server.Secret = canary
	}
	s.server.Name = cmp.Or(s.server.Name, s.Engine)
	s.kit.secrets.learn(s.server)
	return true
}

func (s *stream) scheme() string {
	for _, engine := range s.kit.plugin.Description.Engines {
		if engine.Name == s.Engine && len(engine.UrlSchemes) > 0 && s.Engine != sdk.Local {
			return engine.UrlSchemes[0]
		}
	}
	return s.Engine
}

// connect does what the host does before a stream's first run in a process.
func (s *stream) connect(ctx context.Context) error {
	if err := s.kit.start(ctx); err != nil || s.connected == s.kit.plugin {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout())
	defer cancel()
	plugin := s.kit.plugin
	s.kit.secrets.handOver(s.server)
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
