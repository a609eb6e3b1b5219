// Package supervisor keeps plugin processes running, and stands between the runner and one plugin on one server.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/client"
)

const (
	firstRestart, latestRestart = 250 * time.Millisecond, 30 * time.Second
	// A plugin that has run this long starts again from the shortest back-off.
	steadyAfter = 10 * time.Second
	// A run waits for a restart that is this near, and fails rather than wait for a later one.
	restartPatience = 2 * time.Second
	pingTimeout     = 3 * time.Second
)

// Plugin keeps one plugin's process running, and restarts it with back-off.
type Plugin struct {
	Name string
	// Loaded is the first process, which says what the plugin offers. If it did not start, LoadErr says why.
	Loaded  *client.Plugin
	LoadErr error

	file     fs.FileInfo // the program, as it was when it was started
	log      hclog.Logger
	redactor *Redactor
	changed  func()
	stop     context.CancelFunc
	done     chan struct{}
	pinging  atomic.Bool
	bulkRoom gate

	mu      sync.Mutex
	command client.Command
	offer   *protocol.DescribeResponse // what has been checked, and so what a restart must offer
	current *client.Plugin
	down    error
	retryAt time.Time
	retried chan struct{} // closed after the next attempt to start
}

// Start starts a plugin. Changed is called when a restart finds that it offers something else, as after an upgrade.
func Start(ctx context.Context, command client.Command, redactor *Redactor, changed func()) *Plugin {
	redactor.addEnv(command.Env)
	command.Mask = redactor.Text
	p := &Plugin{Name: command.Name, command: command, log: command.Log, redactor: redactor, changed: changed, bulkRoom: make(gate, maxBulkyRuns), done: make(chan struct{}), retried: make(chan struct{})}
	p.file, _ = os.Stat(command.Path) // starting it says what is wrong
	if p.Loaded, p.LoadErr = client.Start(ctx, command); p.Loaded != nil {
		p.offer = p.Loaded.Description
	}
	p.LoadErr = redactor.Error(p.LoadErr)
	p.current, p.down = p.Loaded, p.LoadErr
	ctx, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	go p.supervise(ctx)
	return p
}

func (p *Plugin) supervise(ctx context.Context) {
	defer close(p.done)
	process, err := p.Loaded, p.LoadErr
	for delay := firstRestart; ; delay = min(2*delay, latestRestart) {
		if started := time.Now(); process != nil {
			select {
			case <-process.Exited():
			case <-ctx.Done():
				process.Close()
				return
			}
			if time.Since(started) > steadyAfter {
				delay = firstRestart
			}
			err = errors.New("it " + process.Ending())
			process.Close()
		}
		if ctx.Err() != nil {
			return
		}
		if err = p.redactor.Error(err); p.Loaded != nil {
			p.log.Error("plugin is down", "plugin", p.Name, "error", err, "restart_in", delay)
		} else {
			delay = max(delay, 5*time.Second) // a command that is over by then has said why already
		}
		p.mu.Lock()
		p.current, p.down, p.retryAt = nil, err, time.Now().Add(delay)
		p.mu.Unlock()
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
		process, err = p.restart(ctx)
	}
}

func (p *Plugin) restart(ctx context.Context) (*client.Plugin, error) {
	p.mu.Lock()
	command, offer := p.command, p.offer
	p.mu.Unlock()
	process, err := client.Start(ctx, command)
	if err == nil && (offer == nil || !proto.Equal(process.Description, offer)) {
		process.Close() // its declarations have not been checked
		process, err = nil, errors.New("its file has changed, and has not been loaded yet; run `tidemark reload`")
		p.changed()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.current, p.down, p.retryAt = process, p.redactor.Error(err), time.Now().Add(latestRestart)
	close(p.retried)
	p.retried = make(chan struct{})
	return process, err
}

// StandIn has a running plugin take the place of next, if that is the same program, and reports whether it has.
// Its process, with its connections and runs, goes on. It is handed next's collector files.
func (p *Plugin) StandIn(ctx context.Context, next *Plugin) bool {
	next.mu.Lock()
	command, offer := next.command, next.offer
	next.mu.Unlock()
	p.mu.Lock()
	process := p.current
	sameFiles := slices.EqualFunc(p.command.Files, command.Files, func(a, b *protocol.File) bool { return proto.Equal(a, b) })
	// A script may be as it was while the program that it starts is not.
	fits := process != nil && offer != nil && sameFile(p.file, next.file) && slices.Equal(p.command.Env, command.Env) && (!sameFiles || proto.Equal(p.offer, offer))
	if fits {
		p.command.Files, p.offer = command.Files, offer
	}
	p.mu.Unlock()
	if !fits || sameFiles {
		return fits
	}
	ctx, cancel := context.WithTimeout(ctx, client.StartTimeout)
	defer cancel()
	now, err := process.RPC.Describe(ctx, &protocol.DescribeRequest{Files: command.Files})
	return err == nil && proto.Equal(now, offer)
}

func sameFile(a, b fs.FileInfo) bool {
	return a != nil && b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// Down says why a plugin that loaded is not running now, or is nil.
func (p *Plugin) Down() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Loaded == nil || p.current != nil {
		return nil
	}
	return p.downError(p.down)
}

func (p *Plugin) downError(cause error) error {
	return fmt.Errorf("plugin %q is down: %w", p.Name, cause)
}

// process is the running process, after a restart if that is near.
func (p *Plugin) process(ctx context.Context) (*client.Plugin, error) {
	for {
		p.mu.Lock()
		process, down, retryAt, retried := p.current, p.down, p.retryAt, p.retried
		p.mu.Unlock()
		if process != nil {
			select {
			case <-process.Exited(): // supervise is about to notice
			default:
				return process, nil
			}
		} else if time.Until(retryAt).Abs() > restartPatience { // a start that is that late hangs
			return nil, p.downError(down)
		}
		select {
		case <-retried:
		case <-time.After(firstRestart):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-p.done:
			return nil, fmt.Errorf("plugin %q has been stopped", p.Name)
		}
	}
}

// suspect is called after a timeout or a lost call. A slow server causes most; a process that does not answer a ping is ended.
func (p *Plugin) suspect(process *client.Plugin) {
	if !p.pinging.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer p.pinging.Store(false)
		ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
		defer cancel()
		if !process.Responsive(ctx) {
			p.log.Error("plugin hangs, so it is ended", "plugin", p.Name)
			process.Kill()
		}
	}()
}

// Close ends the plugin.
func (p *Plugin) Close() {
	p.stop()
	<-p.done
}
