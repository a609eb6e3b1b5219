// Package plugintest is the conformance kit. It starts a real plugin process, plays the
// host's part with the host's own rules, and reports what would lose or repeat rows.
//
// Call [Run] from a test in the plugin's main package:
//
//	func TestConformance(t *testing.T) { plugintest.Run(t, plugintest.Config{}) }
//
// Give it a [Server] to read from, and a [Feed] to have it play the hard cases too.
// `tidemark plugin test` is [Check] on a built program or a collector file.
package plugintest

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk/client"
)

// Config says what to check. For [Run] the zero value will do.
type Config struct {
	// Package is the main package that [Run] builds. The default is the test's own.
	Package string
	// Command starts a program that is already built. If it has Files, only their collectors
	// are checked. Its Log takes the plugin's output, with the passwords masked.
	Command client.Command
	// Collectors names those to check. The default is all.
	Collectors []string
	// Servers are the sources. A collector reads the first that suits it. If none does, and its
	// engine is local or the plugin's own, it is tried on a server that has no address.
	Servers []Server
	// Feeds holds, by collector, a way to fill its source.
	Feeds map[string]Feed
	// Timeouts replaces, by collector, the declared timeout.
	Timeouts map[string]time.Duration
	// Beside is what else the host loads. The plugin's names and tables must not clash with it.
	Beside []*schemas.Declaration
}

// Server is a source, as the config would give it.
type Server struct {
	Name, URL, Secret string
	// ReadSecret, if set, gives Secret. It is called only for a server that is used.
	ReadSecret func() (string, error)
	// Engine is for a URL whose scheme does not tell it. A server with neither suits any collector.
	Engine string
	// Collectors, unless nil, lists those that may use the server.
	Collectors []string
	// Options and CollectorOptions are JSON objects, the latter by collector.
	Options          string
	CollectorOptions map[string]string
}

// Run builds the plugin, checks it, and fails the test if it breaks a rule.
// The test's log has the plugin's output and every result.
func Run(t testing.TB, config Config) Report {
	t.Helper()
	if config.Command.Path == "" {
		config.Command.Path = build(t, cmp.Or(config.Package, "."))
	}
	if config.Command.Log == nil {
		config.Command.Log = hclog.New(&hclog.LoggerOptions{Output: t.Output(), Level: hclog.Debug, DisableTime: true})
	}
	report := Check(t.Context(), config)
	if len(report.With(Failed)) > 0 {
		t.Errorf("the plugin does not conform:\n%s", report)
	} else {
		t.Logf("\n%s", report)
	}
	return report
}

func build(t testing.TB, pkg string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plugin")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", path, pkg).CombinedOutput(); err != nil {
		t.Fatalf("go build %s: %v\n%s", pkg, err, output)
	}
	return path
}
