package supervisor

import (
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

// Slots caps the runs, and so the connections, of all plugins on one server.
type Slots struct {
	all    chan struct{}
	fanOut chan struct{} // runs that fan out get half, so that 200 databases starve no other collector
}

// NewSlots makes the slots of one server.
func NewSlots(n int) *Slots {
	return &Slots{all: make(chan struct{}, n), fanOut: make(chan struct{}, max(n/2, 1))}
}

func take(ctx context.Context, slots chan struct{}) error {
	select {
	case slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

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

	probeMu sync.Mutex // makes runs that start together share one probe
	mu      sync.Mutex
	probed  *protocol.ProbeResponse
	down    error
	at      time.Time // of probed or down
	backOff time.Duration
}

// process is a running plugin that knows the server.
func (s *Source) process(ctx context.Context) (*client.Plugin, error) {
	process, err := s.Plugin.process(ctx)
	if err != nil {
		return nil, err
	}
	s.configureMu.Lock()
	defer s.configureMu.Unlock()
	if s.configured == process {
		return process, nil
	}
	request := proto.CloneOf(s.Server)
	if request.Secret, err = s.Password(); err != nil {
		return nil, err
	}
	s.Plugin.redactor.Add(request.Url, request.Secret)
	ctx, cancel := context.WithTimeoutCause(ctx, ProbeTimeout, errNoAnswer)
	defer cancel()
	if err := process.Configure(ctx, request); err != nil {
		return nil, s.failed(process, err)
	}
	s.configured = process
	return process, nil
}

var errNoAnswer = schemas.Errorf(schemas.Unreachable, "%w within %s; check that the server is up and can be reached", client.ErrSilent, ProbeTimeout)

func (s *Source) failed(process *client.Plugin, err error) error {
	if errors.Is(err, client.ErrSilent) {
		s.Plugin.suspect(process)
	}
	return s.Plugin.redactor.Error(err)
}

// Probe asks the plugin about the server now. A thorough probe also tests permissions.
func (s *Source) Probe(ctx context.Context, thorough bool) (*protocol.ProbeResponse, error) {
	if err := take(ctx, s.Slots.all); err != nil {
		return nil, err
	}
	defer func() { <-s.Slots.all }()
	process, err := s.process(ctx)
	if err != nil {
		return nil, err
	}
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
		s.note(response, err)
	}
	return response, err
}

func (s *Source) recent(collector string, notBefore time.Time) (*protocol.ProbeResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	life := probeLife
	if plan := s.probed.GetPlans()[collector]; s.down != nil {
		life = s.backOff
	} else if plan.GetFansOut() || schemas.IsFailure(plan.GetError().Err()) {
		life = shortProbeLife
	}
	if s.at.Before(notBefore) || time.Since(s.at) >= life {
		return nil, nil
	}
	return s.probed, s.down
}

func (s *Source) note(response *protocol.ProbeResponse, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil:
	case schemas.ClassOf(err) == schemas.Internal: // the plugin's fault, and it has its own back-off
		s.backOff = shortProbeLife
	case s.down == nil || time.Since(s.at) >= s.backOff: // runs that fail together count once
		s.backOff = min(max(2*s.backOff, shortProbeLife), maxBackOff)
	}
	s.probed, s.down, s.at = response, err, time.Now()
}

// Collect makes one run when the server has a slot free. Its timeout starts then.
func (s *Source) Collect(ctx context.Context, request *protocol.CollectRequest, onBatch func([]byte) error) (*protocol.Trailer, error) {
	if request.Database != "" {
		if err := take(ctx, s.Slots.fanOut); err != nil {
			return nil, err
		}
		defer func() { <-s.Slots.fanOut }()
	}
	if err := take(ctx, s.Slots.all); err != nil {
		return nil, err
	}
	defer func() { <-s.Slots.all }()
	process, err := s.process(ctx)
	if err != nil {
		return nil, err
	}
	request.Handle = s.Server.Handle
	trailer, err := process.Collect(ctx, request, onBatch)
	if err != nil {
		err = s.failed(process, err)
		if schemas.ClassOf(err) == schemas.Unreachable && request.Database == "" {
			s.note(nil, err)
		}
		return nil, err
	}
	for i, warning := range trailer.Warnings {
		trailer.Warnings[i] = s.Plugin.redactor.Text(warning)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down == nil {
		s.backOff = 0
	}
	return trailer, nil
}
