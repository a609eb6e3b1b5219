package hosttest

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
)

// Root is the checkout's folder.
var Root = sync.OnceValue(func() string {
	modFile, _ := exec.Command("go", "env", "GOMOD").Output() // without go, building fails and says so
	return filepath.Dir(strings.TrimSpace(string(modFile)))
})

// build keeps the binary in one place for all test packages, since linking DuckDB is slow and go build skips what is current.
var build = sync.OnceValues(func() (string, error) {
	// The test cache knows only the packages that a test imports and the files that it touches.
	_ = filepath.WalkDir(Root(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return filepath.SkipDir
		}
		if err == nil && !entry.IsDir() {
			_, _ = os.Stat(path)
		}
		return nil
	})
	cache, err := os.UserCacheDir()
	dir := filepath.Join(cache, "tidemark-tests", fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(Root()+os.Getenv("GOFLAGS")))))
	if err = errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return "", err
	}
	lock, binary := flock.New(filepath.Join(dir, "lock")), filepath.Join(dir, "tidemark")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "./host/cmd/tidemark")
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building tidemark: %w\n%s", err, output)
	}
	return binary, nil
})

// Binary is the path of the real tidemark program, built from the checkout.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// Command is the binary in the environment's folder, where it finds the config.
func (e *Env) Command(args ...string) *exec.Cmd {
	e.t.Helper()
	command := exec.Command(Binary(e.t), args...)
	command.Dir, command.Env = e.Dir, append(os.Environ(), e.Environ...)
	return command
}

// Run runs the binary to its end.
func (e *Env) Run(args ...string) (stdout, stderr string, code int) {
	e.t.Helper()
	var out, log strings.Builder
	command := e.Command(args...)
	command.Stdout, command.Stderr = &out, &log
	if err := command.Run(); command.ProcessState == nil {
		e.t.Fatal(err)
	}
	return out.String(), log.String(), command.ProcessState.ExitCode()
}

// MustRun is [Env.Run] for a command that must succeed.
func (e *Env) MustRun(args ...string) (stdout string) {
	e.t.Helper()
	stdout, stderr, code := e.Run(args...)
	if code != 0 {
		e.t.Fatalf("tidemark %s: exit %d\n%s%s", strings.Join(args, " "), code, stdout, stderr)
	}
	return stdout
}

// Process is a running `tidemark run`. It ends with the test.
type Process struct {
	*os.Process
	// Output is its stdout and stderr.
	Output Buffer
	ended  chan struct{}
	code   int
}

// Start starts `tidemark run` and waits until it is collecting.
func (e *Env) Start(args ...string) *Process {
	e.t.Helper()
	p, command := &Process{ended: make(chan struct{})}, e.Command(append([]string{"run"}, args...)...)
	command.Stdout, command.Stderr = &p.Output, &p.Output
	e.check(command.Start())
	p.Process = command.Process
	go func() {
		defer close(p.ended)
		_ = command.Wait() // the exit code says it
		p.code = command.ProcessState.ExitCode()
	}()
	e.t.Cleanup(func() {
		if p.End(syscall.SIGKILL); e.t.Failed() {
			e.t.Logf("tidemark run:\n%s", &p.Output)
		}
	})
	Eventually(e.t, "tidemark run to start", func() bool {
		select {
		case <-p.ended:
			e.t.Fatalf("tidemark run exited with %d", p.code)
		default:
		}
		return strings.Contains(p.Output.String(), "Listening on")
	})
	return p
}

// End sends a signal, waits for the process to end, and gives its exit code.
func (p *Process) End(signal os.Signal) int {
	_ = p.Signal(signal) // it may have ended already
	<-p.ended
	return p.code
}
