package commands_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

var signInLink = regexp.MustCompile(`http://127\.0\.0\.1:\d+/#code=\w{26}`)

func TestALogGetsNoLinkThatSignsIn(t *testing.T) {
	t.Parallel()
	env := hosttest.New(t, nil)
	if _, stderr, code := env.Run("dashboard"); code != 1 || !strings.Contains(stderr, "no host is running") {
		t.Errorf("without a host: exit %d: %s", code, stderr)
	}
	host := env.Start()
	link := env.MustRun("dashboard")
	token, err := os.ReadFile(filepath.Join(env.Dir, "data", "token"))
	if err != nil || !signInLink.MatchString(link) || strings.Contains(link, strings.TrimSpace(string(token))) {
		t.Errorf("the link: %q, %v", link, err)
	}
	if log := host.Output.String(); strings.Contains(log, "code=") || !strings.Contains(log, "tidemark dashboard") {
		t.Errorf("the log: %s", log)
	}
}

func TestATerminalGetsALinkThatSignsIn(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("script"); err != nil {
		pgtest.Skip(t, "script, from util-linux, was not found")
	}
	var screen hosttest.Buffer
	terminal := exec.Command("script", "-qec", "exec '"+hosttest.Binary(t)+"' run", "/dev/null")
	terminal.Dir, terminal.Stdout = hosttest.New(t, nil).Dir, &screen
	keys, err := terminal.StdinPipe()
	if err == nil {
		err = terminal.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		_, _ = keys.Write([]byte{3}) // Ctrl-C
		_ = terminal.Wait()
	}()
	hosttest.Eventually(t, "the link", func() bool { return signInLink.MatchString(screen.String()) })
}
