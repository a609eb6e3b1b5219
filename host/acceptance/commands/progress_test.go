package commands_test

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

func TestLongWorkHasABarOnlyAtATerminal(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("script"); err != nil {
		pgtest.Skip(t, "script, from util-linux, was not found")
	}
	env := hosttest.New(t, nil)
	env.Write("collectors/slow.yaml", "{name: slow, engine: postgresql, kind: snapshot, columns: [{name: n, type: int64}], query: SELECT 1 AS n FROM pg_sleep(2)}")
	env.Configure("servers: [{name: s, url: %q, collectors: [slow]}]", pgtest.New(t).URL)
	bar := regexp.MustCompile(`collect +\d+ % \[`)
	for _, setUp := range []string{"stty rows 24 cols 80", "stty rows 0 cols 0"} {
		terminal := exec.Command("script", "-qec", setUp+"; '"+hosttest.Binary(t)+"' collect", "/dev/null")
		terminal.Dir = env.Dir
		if screen, err := terminal.Output(); err != nil || !bar.Match(screen) {
			t.Errorf("%s: %v: %q", setUp, err, screen)
		}
	}
	if _, stderr, _ := env.Run("collect"); stderr != "" {
		t.Errorf("into a pipe: %q", stderr)
	}
}
