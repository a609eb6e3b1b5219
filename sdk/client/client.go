// Package client starts a plugin process and talks to it. The host and the conformance kit both use it.
package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
)

// StartTimeout is how long a plugin has for its handshake, and again for Describe.
const StartTimeout = 10 * time.Second

// Command says how to start a plugin.
type Command struct {
	Name string
	Path string
	Args []string
	// Env is added to the allow-list of the host's environment, as "KEY=value".
	Env []string
	// Files are collector files for the plugin to serve.
	Files []*protocol.File
	// Log takes the plugin's output. Nil discards it.
	Log hclog.Logger
	// Mask, if set, takes secrets out of that output before it is quoted or cut, which would disguise them.
	Mask func(string) string
}

// Plugin is a running plugin process.
type Plugin struct {
	Name string
	// Description is the answer to Describe. Collectors and Faults are its parts as the host's types.
	Description *protocol.DescribeResponse
	Collectors  []*schemas.Declaration
	Faults      schemas.Faults
	// RPC is the bare protocol. The methods of Plugin add limits and classify errors.
	RPC protocol.PluginClient

	client  *plugin.Client
	conn    *grpc.ClientConn
	process *process
}

// Start launches a plugin and has it describe itself.
func Start(ctx context.Context, command Command) (*Plugin, error) {
	if err := checkFile(command.Path); err != nil {
		return nil, err
	}
	log := command.Log
	if log == nil {
		log = hclog.NewNullLogger()
	}
	if command.Mask == nil {
		command.Mask = func(text string) string { return text }
	}
	var sockets string
	// The one connection needs no socket file once it is made, and a host that is killed cannot remove it later.
	defer func() { _ = os.RemoveAll(sockets) }()
	p := &Plugin{Name: command.Name, process: newProcess(command, log)}
	p.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  plugin.HandshakeConfig{ProtocolVersion: protocol.Version, MagicCookieKey: protocol.CookieKey, MagicCookieValue: protocol.CookieValue},
		Plugins:          plugin.PluginSet{},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		AutoMTLS:         true,
		SkipHostEnv:      true,
		StartTimeout:     StartTimeout,
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: socketDir()},
		Logger:           hclog.NewNullLogger(), // the process logs its own output
		SyncStdout:       p.process.output(),
		SyncStderr:       p.process.output(),
		RunnerFunc: func(_ hclog.Logger, handshake *exec.Cmd, dir string) (runner.Runner, error) {
			sockets = dir
			return p.process, p.process.prepare(handshake.Env)
		},
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxAnswerSize)), grpc.WithReadBufferSize(protocol.BufferSize),
			grpc.WithStaticStreamWindowSize(protocol.StreamWindow), grpc.WithStaticConnWindowSize(protocol.ConnectionWindow),
			grpc.WithDisableRetry(), grpc.WithIdleTimeout(0),
		},
	})
	// go-plugin's own calls have no deadline, so ending the process is the one way to end them.
	ctx, cancel := context.WithTimeout(ctx, 2*StartTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, p.Kill)()
	if err := p.connect(ctx, command.Files); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Plugin) connect(ctx context.Context, files []*protocol.File) error {
	session, err := p.client.Client()
	if err != nil {
		return p.handshakeError(err)
	}
	p.conn = session.(*plugin.GRPCClient).Conn // the only protocol allowed
	p.RPC = protocol.NewPluginClient(p.conn)
	ctx, cancel := context.WithTimeout(ctx, StartTimeout)
	defer cancel()
	if p.Description, err = p.RPC.Describe(ctx, &protocol.DescribeRequest{Files: files}); err != nil {
		return fmt.Errorf("it did not describe itself: %w", p.callError(ctx, err))
	}
	if required := p.Description.RequiredCapabilities; len(required) > 0 {
		return fmt.Errorf("it needs the host capability %q, which this Tidemark lacks; upgrade Tidemark", required[0])
	}
	for _, fault := range p.Description.Faults {
		p.Faults = append(p.Faults, fault.Fault(p.Name))
	}
	for _, described := range p.Description.Collectors {
		d, faults := described.Declaration(p.Name)
		p.Collectors, p.Faults = append(p.Collectors, d), append(p.Faults, faults...)
	}
	return nil
}

var handshakePattern = regexp.MustCompile(`^\d+\|(\d+)\|`)

// handshakeError puts go-plugin's error in a user's words.
func (p *Plugin) handshakeError(err error) error {
	const fix = "a plugin calls sdk.Serve from main and prints nothing to stdout before that"
	line, printed := p.process.firstLine()
	switch match := handshakePattern.FindStringSubmatch(line); {
	case match != nil && match[1] != strconv.Itoa(protocol.Version):
		side := "upgrade the plugin"
		if version, _ := strconv.Atoi(match[1]); version > protocol.Version {
			side = "upgrade Tidemark, or use an older build of the plugin"
		}
		return fmt.Errorf("it speaks protocol version %s and this host speaks version %d; %s", match[1], protocol.Version, side)
	case match == nil && printed:
		return fmt.Errorf("it printed %.200q in place of the handshake; %s", p.process.command.Mask(line), fix)
	case strings.Contains(err.Error(), "timeout while waiting"):
		return fmt.Errorf("it gave no handshake within %s; %s", StartTimeout, fix)
	case !printed && p.process.launched():
		return fmt.Errorf("it %s before the handshake; %s", p.process.ending(), fix)
	}
	return fmt.Errorf("its handshake failed: %w; %s", err, fix)
}

// ErrLost is in the error of a call whose connection to the plugin has gone. It does not come back.
var ErrLost = errors.New("the connection to the plugin is lost")

type lostError string

func (e lostError) Error() string      { return string(e) }
func (lostError) Is(target error) bool { return target == ErrLost }

// callError explains a call that failed as a call, and not with an error of the plugin's.
func (p *Plugin) callError(ctx context.Context, err error) error {
	switch code := status.Code(err); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case code == codes.DeadlineExceeded:
		return context.DeadlineExceeded
	case code == codes.ResourceExhausted:
		return schemas.Errorf(schemas.Data, "plugin %q sent a message over %d MiB of rows, or over %d MiB of anything else; send batches of about 1 MB", p.Name, protocol.MaxMessageSize>>20, MaxAnswerSize>>20)
	case code == codes.Unavailable:
		return lostError(fmt.Sprintf("plugin %q %s", p.Name, p.process.ending()))
	}
	return fmt.Errorf("plugin %q: %s", p.Name, p.shorten(status.Convert(err).Message()))
}

// Configure hands the plugin a server.
func (p *Plugin) Configure(ctx context.Context, request *protocol.ConfigureRequest) error {
	response, err := p.RPC.Configure(ctx, request)
	if err != nil {
		return p.callError(ctx, err)
	}
	return p.errorOf(response.Error)
}

// Probe asks what applies to a server. If the plugin has no probe, everything does.
func (p *Plugin) Probe(ctx context.Context, request *protocol.ProbeRequest) (*protocol.ProbeResponse, error) {
	response, err := p.RPC.Probe(ctx, request)
	switch {
	case status.Code(err) == codes.Unimplemented:
		return &protocol.ProbeResponse{}, nil
	case err != nil:
		return nil, p.callError(ctx, err)
	}
	p.limitProbe(request, response)
	return response, p.errorOf(response.Error)
}

// ErrSilent is the cause of a run that sent nothing for its whole timeout.
var ErrSilent = errors.New("no answer")

// Collect makes one run and passes on each Arrow stream as it arrives. It returns the trailer only if
// the run may commit. The request's timeout measures silence: time spent in onBatch does not count.
func (p *Plugin) Collect(ctx context.Context, request *protocol.CollectRequest, onBatch func([]byte) error) (*protocol.Trailer, error) {
	timeout := time.Duration(request.TimeoutMs) * time.Millisecond
	deadline := time.Now().Add(time.Duration(request.DeadlineMs) * time.Millisecond)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := func() time.Duration { return min(timeout, time.Until(deadline)) }
	silence := time.AfterFunc(patience(), func() {
		if time.Until(deadline) <= 0 {
			cancel(schemas.Errorf(schemas.Timeout, "the run reached its deadline of %s; narrow the query", schemas.FormatDuration(time.Duration(request.DeadlineMs)*time.Millisecond)))
		}
		cancel(schemas.Errorf(schemas.Timeout, "%w for %s; look for blocking on the server, or raise the collector's timeout", ErrSilent, schemas.FormatDuration(timeout)))
	})
	defer silence.Stop()

	stream, err := p.RPC.Collect(ctx, request, withRows...)
	for err == nil {
		var response *protocol.CollectResponse
		if response, err = stream.Recv(); err != nil {
			break
		}
		silence.Stop()
		trailer := response.Trailer
		if err := p.errorOf(trailer.GetError()); err != nil {
			return nil, err
		}
		if len(response.Batch) > 0 {
			if err := onBatch(response.Batch); err != nil {
				return nil, err
			}
		}
		silence.Reset(patience())
		if trailer != nil {
			// Reading to the end closes the stream without a cancel, which the plugin would have to handle.
			if _, err := stream.Recv(); err == nil {
				return nil, fmt.Errorf("plugin %q sent a message after its trailer", p.Name)
			}
			if err := p.limitTrailer(trailer); err != nil {
				return nil, err
			}
			return trailer, nil
		}
	}
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("plugin %q ended the run without a trailer, so nothing of it is stored", p.Name)
	}
	return nil, p.callError(ctx, err)
}

// Responsive reports whether the process answers at all. A refusal is an answer too.
func (p *Plugin) Responsive(ctx context.Context) bool {
	_, err := grpc_health_v1.NewHealthClient(p.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: plugin.GRPCServiceName})
	return status.Code(err) != codes.DeadlineExceeded && status.Code(err) != codes.Unavailable
}

// PID is the process's id.
func (p *Plugin) PID() int { return p.process.cmd.Process.Pid }

// Exited is closed when the process has ended.
func (p *Plugin) Exited() <-chan struct{} { return p.process.exited }

// Ending says how the process ended, as in "exited with status 2", with its last output.
func (p *Plugin) Ending() string { return p.process.ending() }

// Kill ends the process at once. Call [Plugin.Close] afterwards all the same.
func (p *Plugin) Kill() { p.process.kill() }

// Close ends the process, with a moment's grace, and frees what it held.
func (p *Plugin) Close() {
	p.process.stop()
	p.client.Kill()
}

// socketDir is short enough for a socket's path, which holds about 100 bytes.
func socketDir() string {
	if dir := os.TempDir(); len(dir) < 50 || os.PathSeparator != '/' {
		return dir
	}
	return "/tmp"
}
