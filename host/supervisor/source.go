package supervisor

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/client"
)

const (
	// ProbeTimeout is longer than the drivers' connect timeout, so that their error is the one shown.
	ProbeTimeout = 15 * time.Second
	// An answer to a probe stands this long, unless it lists databases or a fault that may have been mended.
	probeLife, shortProbeLife = 5 * time.Minute, 500 * time.Millisecond
)

// Source is one server as one plugin sees it. It backs off while the server is down.
type Source struct {
	Plugin *Plugin
	Slots  *Slots
	// Server has all but the secret, which Password reads each time a process needs it.
	Server     *protocol.ConfigureRequest
	Password   func() (string, error)
	Collectors []string

	configureMu sync.Mutex
	configured  *client.Plugin

	probeMu  sync.Mutex // makes runs that start together share one probe
	mu       sync.Mutex
	probed   *protocol.ProbeResponse
	probedAt time.Time
	// Only a probe can say that the server is down. A run speaks for its own collector.
	down      backOff
	unreached map[string]backOff
}

// turn waits for a slot, and for a running plugin that knows the server.
func (s *Source) turn(ctx context.Context, fansOut bool) (process *client.Plugin, release func(), err error) {
	if release, err = s.Slots.take(ctx, s.Plugin.Name, fansOut); err != nil {
		return nil, nil, err
	}
	if process, err = s.Plugin.process(ctx); err == nil {
		err = s.configure(ctx, process)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return process, release, nil
}

func (s *Source) configure(ctx context.Context, process *client.Plugin) (err error) {
	s.configureMu.Lock()
	defer s.configureMu.Unlock()
	if s.configured == process {
		return nil
	}
	request := proto.CloneOf(s.Server)
	if request.Secret, err = s.Password(); err != nil {
		return err
	}
	s.Plugin.redactor.addServer(request)
	ctx, cancel := context.WithTimeoutCause(ctx, ProbeTimeout, errNoAnswer)
	defer cancel()
	if err := process.Configure(ctx, request); err != nil {
		return s.failed(process, err)
	}
	s.configured = process
	return nil
}

var errNoAnswer = schemas.Errorf(schemas.Unreachable, "%w within %s; check that the server is up and can be reached", client.ErrSilent, ProbeTimeout)

func (s *Source) failed(process *client.Plugin, err error) error {
	if errors.Is(err, client.ErrSilent) || errors.Is(err, client.ErrLost) {
		s.Plugin.suspect(process)
	}
	return s.Plugin.redactor.Error(err)
}

// Probe asks the plugin about the server now. A thorough probe also tests permissions.
func (s *Source) Probe(ctx context.Context, thorough bool) (*protocol.ProbeResponse, error) {
	process, release, err := s.turn(ctx, false)
	if err != nil {
		return nil, err
	}
	defer release()
	timeout := ProbeTimeout
	if thorough {
		timeout *= 3
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errNoAnswer)
	defer cancel()
	response, err := process.Probe(ctx, &protocol.ProbeRequest{Handle: s.Server.Handle, Collectors: s.Collectors, Thorough: thorough})
	if errors.Is(err, context.DeadlineExceeded) {
		err = errNoAnswer
	}
	if err != nil {
		return nil, s.failed(process, err)
	}
	response.Version, response.Edition = s.Plugin.redactor.Text(response.Version), s.Plugin.redactor.Text(response.Edition)
	for _, plan := range response.Plans {
		if plan.GetError() != nil {
			plan.Error.Message = s.Plugin.redactor.Text(plan.Error.Message)
		}
	}
	return response, nil
}

// Survey is a recent answer to a probe, good for one collector and no older than notBefore.
// During back-off it is the last error, and the server is left alone.
func (s *Source) Survey(ctx context.Context, collector string, notBefore time.Time) (*protocol.ProbeResponse, error) {
	if response, err := s.recent(collector, notBefore); response != nil || err != nil {
		return response, err
	}
	s.probeMu.Lock()
	defer s.probeMu.Unlock()
	if response, err := s.recent(collector, notBefore); response != nil || err != nil {
		return response, err
	}
	response, err := s.Probe(ctx, false)
	if ctx.Err() == nil {
		s.noteProbe(response, err)
	}
	return response, err
}

func (s *Source) recent(collector string, notBefore time.Time) (*protocol.ProbeResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := cmp.Or(s.down.holding(notBefore), s.unreached[collector].holding(notBefore)); err != nil {
		return nil, err
	}
	life := probeLife
	if plan := s.probed.GetPlans()[collector]; plan.GetFansOut() || schemas.IsFailure(plan.GetError().Err()) {
		life = shortProbeLife
	}
	if s.probedAt.Before(notBefore) || time.Since(s.probedAt) >= life {
		return nil, nil
	}
	return s.probed, nil
}

func (s *Source) noteProbe(response *protocol.ProbeResponse, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch schemas.ClassOf(err) {
	case schemas.OK:
		s.down = backOff{}
	case schemas.Internal: // the plugin's fault, and it has its own back-off
		s.down = backOff{}.after(err)
	default:
		s.down = s.down.after(err)
	}
	s.probed, s.probedAt = response, time.Now()
}

func (s *Source) noteRun(collector string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if schemas.ClassOf(err) != schemas.Unreachable {
		delete(s.unreached, collector)
		return
	}
	if s.unreached == nil {
		s.unreached = map[string]backOff{}
	}
	s.unreached[collector], s.probed = s.unreached[collector].after(err), nil
}

// Collect makes one run when the server has a slot free. Its timeout starts then.
func (s *Source) Collect(ctx context.Context, request *protocol.CollectRequest, onBatch func([]byte) error) (*protocol.Trailer, error) {
	process, release, err := s.turn(ctx, request.Database != "")
	if err != nil {
		return nil, err
	}
	defer release()
	if begin, ok := ctx.Value(turnKey{}).(func()); ok {
		begin()
	}
	request.Handle = s.Server.Handle
	trailer, err := process.Collect(ctx, request, onBatch)
	if err = s.failed(process, err); request.Database == "" {
		s.noteRun(request.Collector, err)
	}
	for i, warning := range trailer.GetWarnings() {
		trailer.Warnings[i] = s.Plugin.redactor.Text(warning)
	}
	return trailer, err
}
