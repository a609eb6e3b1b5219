package sqlserver_test

import (
	"os"
	"testing"

	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk/client"
	"github.com/tidemark/tidemark/sdk/plugintest"
)

// TestOnARealServer only reads. The URL holds the password; "simulated" in its place tries the test itself.
func TestOnARealServer(t *testing.T) {
	url := os.Getenv("TIDEMARK_TEST_SQLSERVER")
	switch url {
	case "":
		t.Skip("TIDEMARK_TEST_SQLSERVER is not set")
	case "simulated":
		url = sim.Start(t).URL()
	}
	plugin := startPlugin(t)
	plans := probe(t, plugin, url)
	var ran []string
	for _, d := range plugin.Collectors {
		switch _, err := run(t, plugin, d, plans[d.Name]); {
		case schemas.IsFailure(err):
			t.Errorf("%s: %v", d.Name, err)
		case err != nil:
			t.Logf("%s did not run: %v", d.Name, err)
		default:
			ran = append(ran, d.Name)
		}
	}
	if len(ran) == 0 {
		t.Fatal("no collector ran")
	}
	plugintest.Run(t, plugintest.Config{Command: client.Command{Path: self(t)}, Collectors: ran, Servers: []plugintest.Server{{URL: url, Engine: schemas.SQLServer}}})
}
