package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/tidemark/tidemark/schemas/protocol"
)

// AllowedEnv is all of the host's environment that a plugin sees. The rest may hold other servers' passwords.
var AllowedEnv = []string{
	"PATH", "HOME", "USER", "TMPDIR", "TZ", "LANG", "LC_ALL", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"SystemRoot", "SystemDrive", "USERPROFILE", "APPDATA", "TEMP", "TMP", "GODEBUG", "GOGC", "GOMAXPROCS",
}

// grace is how long a plugin has to end by itself.
const grace = 1500 * time.Millisecond

// process runs a plugin for go-plugin. go-plugin's own runner would share the host's stdin.
type process struct {
	command Command
	log     hclog.Logger
	cmd     *exec.Cmd

	// The plugin's stdin closes when the host ends, which tells it to end too.
	stdin          io.Closer
	stdout, stderr *os.File
	childEnds      []*os.File

	mu       sync.Mutex
	started  bool
	opening  string // the first line of its stdout
	lastLine string
	second   time.Time // from which lines are counted
	lines    int
	exited   chan struct{}
	drained  chan struct{} // closed when all of its stderr has been logged
}

func newProcess(command Command, log hclog.Logger) *process {
	return &process{command: command, log: log.Named(command.Name), exited: make(chan struct{}), drained: make(chan struct{})}
}

func (p *process) prepare(handshakeEnv []string) (err error) {
	p.cmd = exec.Command(p.command.Path, p.command.Args...)
	for _, key := range AllowedEnv {
		if value, ok := os.LookupEnv(key); ok {
			p.cmd.Env = append(p.cmd.Env, key+"="+value)
		}
	}
	p.cmd.Env = append(p.cmd.Env, protocol.LogLevelKey+"="+p.log.GetLevel().String())
	p.cmd.Env = append(append(p.cmd.Env, p.command.Env...), handshakeEnv...)

	// With pipes of our own, Wait does not close them before the last output is read.
	var stdout, stderr *os.File
	if p.stdout, stdout, err = os.Pipe(); err != nil {
		return err
	}
	if p.stderr, stderr, err = os.Pipe(); err != nil {
		return err
	}
	p.cmd.Stdout, p.cmd.Stderr, p.childEnds = stdout, stderr, []*os.File{stdout, stderr}
	p.stdin, err = p.cmd.StdinPipe()
	return err
}

func (p *process) Start(context.Context) error {
	go func() {
		defer close(p.drained)
		_, _ = io.Copy(p.output(), io.MultiReader(p.stderr, strings.NewReader("\n"))) // its last line may lack an end
	}()
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		p.mu.Lock()
		untie, err := startTied(p.cmd)
		p.started = err == nil
		p.mu.Unlock()
		for _, end := range p.childEnds {
			_ = end.Close()
		}
		if started <- err; err == nil {
			_ = p.cmd.Wait() // ProcessState has the outcome
			killGroup(p.cmd.Process)
			untie()
		}
		time.AfterFunc(grace, func() { _, _ = p.stdout.Close(), p.stderr.Close() })
	}()
	return <-started
}

func (p *process) launched() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.started
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.launched()
	}
}

func (p *process) kill() {
	if p.running() {
		killGroup(p.cmd.Process)
	}
}

func (p *process) stop() {
	if !p.running() {
		return
	}
	_ = p.stdin.Close()
	select {
	case <-p.exited:
	case <-time.After(grace):
		p.kill()
		<-p.exited
	}
}

func (p *process) ending() string {
	select {
	case <-p.exited:
	case <-time.After(grace):
		return "closed its connection"
	}
	<-p.drained
	p.mu.Lock()
	defer p.mu.Unlock()
	ending := fmt.Sprintf("exited (%s)", p.cmd.ProcessState)
	if p.lastLine != "" {
		ending += fmt.Sprintf(" after printing %.200q", p.lastLine)
	}
	return ending
}

func (p *process) Wait(context.Context) error      { <-p.exited; <-p.drained; return nil }
func (p *process) Kill(context.Context) error      { p.kill(); return nil }
func (p *process) Diagnose(context.Context) string { return "" }
func (p *process) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) } // Start reads it
func (p *process) Name() string                    { return p.command.Name }

func (p *process) ID() string {
	if p.cmd.Process == nil {
		return "unstarted" // go-plugin removes its socket folder only for a runner with an id
	}
	return strconv.Itoa(p.cmd.Process.Pid)
}

func (*process) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}
func (*process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

// checkFile refuses a program that any user could replace, since it is handed passwords.
func checkFile(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a folder; build it, and give the executable")
	case runtime.GOOS == "windows":
	case info.Mode().Perm()&0o002 != 0:
		return fmt.Errorf("its file is world-writable, so anyone could replace it; run: chmod o-w %s", path)
	case info.Mode().Perm()&0o111 == 0:
		return fmt.Errorf("its file is not executable; run: chmod +x %s", path)
	}
	return nil
}
