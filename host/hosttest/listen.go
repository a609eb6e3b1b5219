package hosttest

import (
	"testing"

	"github.com/tidemark/tidemark/host/api"
)

// Listen answers HTTP as `run` does until t ends, but nothing is collected or purged.
func (e *Env) Listen(t testing.TB) *api.Server {
	t.Helper()
	server, err := api.Listen(e.Host())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	server.Start()
	return server
}
