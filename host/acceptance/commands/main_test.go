// Package commands_test types at the real binary. The scripts in testdata hold what a user types and sees.
package commands_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

func TestMain(m *testing.M) { hosttest.Main(m, hosttest.Parts{}) }

// TestOffline runs the scripts that need no server.
func TestOffline(t *testing.T) { runScripts(t, "testdata/offline", nil) }

// TestLive runs each script on both stores. $SOURCE is an empty database, and $STORE a config line.
func TestLive(t *testing.T) {
	for _, store := range []string{"duckdb", "postgres"} {
		t.Run(store, func(t *testing.T) {
			pgtest.Shared(t)
			runScripts(t, "testdata/live", func(env *testscript.Env) {
				source := pgtest.New(t)
				env.Values["source"] = source
				env.Setenv("SOURCE", source.URL)
				env.Setenv("DATABASE", source.Name)
				env.Setenv("ADDRESS", source.URL[strings.Index(source.URL, "@")+1:])
				if store == "postgres" {
					env.Setenv("STORE", "store: "+pgtest.New(t).URL)
				}
			})
		})
	}
}

func runScripts(t *testing.T, dir string, setup func(*testscript.Env)) {
	binary := hosttest.Binary(t)
	testscript.Run(t, testscript.Params{
		Dir: dir, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", env.WorkDir)
			if setup != nil {
				setup(env)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// sql STATEMENTS runs them on the source.
			"sql": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Value("source").(*pgtest.Database).Exec(args[0])
			},
			// expand FILE fills in its $VARIABLES.
			"expand": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
			},
			// exits CODE ARGS runs tidemark and checks its exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				got := "exit status 0"
				if err := ts.Exec("tidemark", args[1:]...); err != nil {
					got = err.Error()
				}
				if got != "exit status "+args[0] {
					ts.Fatalf("%s, want %s", got, args[0])
				}
			},
			// await TEXT ARGS runs tidemark until it prints the text.
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				hosttest.Eventually(scriptT{t, ts}, args[0], func() bool {
					_ = ts.Exec("tidemark", args[1:]...)
					return strings.Contains(ts.ReadFile("stdout"), args[0])
				})
			},
		},
	})
}

// scriptT fails the script, not the test that started it.
type scriptT struct {
	testing.TB
	script *testscript.TestScript
}

func (t scriptT) Fatalf(format string, args ...any) { t.script.Fatalf(format, args...) }
