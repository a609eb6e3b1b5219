// Package examples_test runs everything in examples/: each Go module's own tests, which
// `go test ./...` would not reach, and each example under the real binary on both stores.
package examples_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/sdk/plugintest"
)

func TestMain(m *testing.M) { hosttest.Main(m, hosttest.Parts{}) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// example gives an example's folder. Walking it tells the test cache that the result depends on its files.
func example(t *testing.T, name string) string {
	t.Helper()
	dir := filepath.Join(hosttest.Root(), "examples", name)
	must(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains([]string{"node_modules", "dist", "generated"}, entry.Name()) {
			return fs.SkipDir
		}
		return err
	}))
	return dir
}

func runIn(dir, program string, args ...string) error {
	command := exec.Command(program, args...)
	command.Dir, command.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("in %s, %s %s: %w\n%s", dir, program, strings.Join(args, " "), err, output)
	}
	return nil
}

// eachStoreWith builds a Go example and runs a test with it in plugin_dir.
func eachStoreWith(t *testing.T, name string, test func(*testing.T, *hosttest.Env)) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "tidemark-plugin-"+name)
	must(t, runIn(example(t, name), "go", "build", "-ldflags=-s -w", "-o", program, "."))
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		install(t, e, program)
		test(t, e)
	})
}

func install(t *testing.T, e *hosttest.Env, program string) {
	t.Helper()
	must(t, os.Symlink(program, filepath.Join(e.Dir, "plugins", filepath.Base(program))))
}

// conforms runs `tidemark plugin test`. No rule may fail, and the given ones must have run.
func conforms(t *testing.T, e *hosttest.Env, path string, rules ...plugintest.Rule) {
	t.Helper()
	var report plugintest.Report
	must(t, json.Unmarshal([]byte(e.MustRun("plugin", "test", path, "--format", "json")), &report))
	for _, rule := range rules {
		if !slices.ContainsFunc(report.With(plugintest.Passed), func(r plugintest.Result) bool { return r.Rule == rule }) {
			t.Errorf("the rule %q did not pass:\n%s", rule, report)
		}
	}
}

func TestEachModulePassesItsOwnTests(t *testing.T) {
	t.Parallel()
	modules, _ := filepath.Glob(filepath.Join(example(t, "."), "*", "go.mod"))
	if len(modules) == 0 {
		t.Fatal("examples/ holds no Go module")
	}
	for _, module := range modules {
		t.Run(filepath.Base(filepath.Dir(module)), func(t *testing.T) {
			t.Parallel()
			// The kit builds the plugin in a process of its own, where the test cache cannot see.
			must(t, runIn(filepath.Dir(module), "go", "test", "-count=1", "./..."))
		})
	}
}
