package supervisor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/client"
)

const (
	// ProbeTimeout is longer than the drivers' connect timeout, so that their error is the one shown.
	ProbeTimeout = 15 * time.Second
	// An answer to a probe stands for probeLife. One that lists databases, or a fault that may have been
	// mended, stands for half the collector's interval, but no less than shortestProbeLife.
	probeLife, shortestProbeLife = 5 * time.Minute, 2500 * time.Millisecond
	releaseTimeout               = time.Second
)

// Settings is what the config says of one server to one plugin.
type Settings struct {
	// Server has all but the secret, which Password reads when a process needs it, and after a login is refused.
	Server   *protocol.ConfigureRequest
	Password func() (string, error)
	// Intervals has the plugin's collectors on the server.
	Intervals map[string]time.Duration
}

// Source is one server as one plugin sees it. It backs off while the server is down.
type Source struct {
	Plugin *Plugin
	Slots  *Slots

	handle   string
	settings atomic.Pointer[Settings]
	doubted  atomic.Bool // the settings or the password may differ from what was sent

	configuring gate
	configured  *client.Plugin
	sent        *protocol.ConfigureRequest

	probing   gate // makes runs that start together share one probe
	mu        sync.Mutex
	probed    *protocol.ProbeResponse
	probedAt  time.Time
	probedFor *Settings
	troubled  bool // a run has failed since then, perhaps because the server hangs or refuses the login
	// Only a probe can say that the server is down. A run speaks for its own collector.
	down      backOff
	unreached map[string]backOff
	bulky     map[[2]string]bool // the collectors and databases whose last run was, and was quick
}

// NewSource pairs a plugin with a server. The plugin hears of it at its first run.
func NewSource(plugin *Plugin, slots *Slots, settings *Settings) *Source {
	s := &Source{Plugin: plugin, Slots: slots, handle: settings.Server.Handle, configuring: make(gate, 1), probing: make(gate, 1), bulky: map[[2]string]bool{}}
	s.settings.Store(settings)
	return s
}

// Settings are those in force.
func (s *Source) Settings() *Settings { return s.settings.Load() }

// Update puts settings in force for the runs to come. The plugin is told only if its part of them differs.
func (s *Source) Update(settings *Settings) {
	s.settings.Store(settings)
	s.doubted.Store(true)
}

// Collectors lists the plugin's collectors on the server.
func (s *Source) Collectors() []string { return slices.Sorted(maps.Keys(s.Settings().Intervals)) }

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
	if err := s.configuring.enter(ctx); err != nil {
		return err
	}
	defer s.configuring.leave()
	if !s.doubted.Swap(false) && s.configured == process {
		return nil
	}
	defer func() {
		if err != nil {
			s.doubted.Store(true)
		}
	}()
	settings := s.Settings()
	request := proto.CloneOf(settings.Server)
	if request.Secret, err = settings.Password(); err != nil || s.configured == process && sameServer(s.sent, request) {
		return err
	}
	s.Plugin.redactor.addServer(request)
	ctx, cancel := context.WithTimeoutCause(ctx, ProbeTimeout, errNoAnswer)
	defer cancel()
	if err := process.Configure(ctx, request); err != nil {
		return s.failed(process, err)
	}
	s.configured, s.sent = process, request
	return nil
}

// sameServer overlooks collectors without options, since a plugin may reconnect when it is configured again.
func sameServer(a, b *protocol.ConfigureRequest) bool {
	a, b = proto.CloneOf(a), proto.CloneOf(b)
	for _, request := range []*protocol.ConfigureRequest{a, b} {
		maps.DeleteFunc(request.CollectorOptionsJson, func(_, options string) bool { return options == "" })
	}
	return proto.Equal(a, b)
}

// Release has the plugin close the server's connections, and forgets how the server did. A later run starts afresh.
func (s *Source) Release() {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	if s.configuring.enter(ctx) != nil {
		return
	}
	defer s.configuring.leave()
	if s.configured != nil {
		_, _ = s.configured.RPC.Release(ctx, &protocol.ReleaseRequest{Handle: s.handle}) // the call is optional
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.configured, s.sent, s.probed, s.probedAt, s.down, s.unreached = nil, nil, nil, time.Time{}, backOff{}, nil
}

// Up reports whether the server answered its last probe.
func (s *Source) Up() (up, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.down.err == nil, !s.probedAt.IsZero()
}

var errNoAnswer = schemas.Errorf(schemas.Unreachable, "%w within %s; check that the server is up and can be reached", client.ErrSilent, ProbeTimeout)

func (s *Source) failed(process *client.Plugin, err error) error {
	switch {
	case err == nil:
	case errors.Is(err, client.ErrSilent) || errors.Is(err, client.ErrLost):
		s.Plugin.suspect(process)
	case schemas.ClassOf(err) == schemas.Permission && schemas.IsFailure(err):
		s.doubted.Store(true) // the password may have been changed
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
	response, err := process.Probe(ctx, &protocol.ProbeRequest{Handle: s.handle, Collectors: s.Collectors(), Thorough: thorough})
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
	if err := s.probing.enter(ctx); err != nil {
		return nil, err
	}
	defer s.probing.leave()
	if response, err := s.recent(collector, notBefore); response != nil || err != nil {
		return response, err
	}
	settings := s.Settings()
	response, err := s.Probe(ctx, false)
	if ctx.Err() == nil {
		s.noteProbe(settings, response, err)
	}
	return response, err
}

func (s *Source) recent(collector string, notBefore time.Time) (*protocol.ProbeResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := cmp.Or(s.down.holding(notBefore), s.unreached[collector].holding(notBefore)); err != nil {
		return nil, err
	}
	life, settings := probeLife, s.Settings()
	if plan := s.probed.GetPlans()[collector]; s.troubled || plan.GetFansOut() || plan.GetError() != nil && plan.Error.Class != string(schemas.NotApplicable) {
		life = min(max(settings.Intervals[collector]/2, shortestProbeLife), probeLife)
	}
	if s.probedFor != settings || s.probedAt.Before(notBefore) || time.Since(s.probedAt) >= life {
		return nil, nil
	}
	return s.probed, nil
}

func (s *Source) noteProbe(settings *Settings, response *protocol.ProbeResponse, err error) {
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
	s.probed, s.probedAt, s.probedFor, s.troubled = response, time.Now(), settings, false
}

func (s *Source) noteRun(collector string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if class := schemas.ClassOf(err); class != schemas.Unreachable {
		s.troubled = s.troubled || schemas.IsFailure(err) && (class == schemas.Timeout || class == schemas.Permission)
		delete(s.unreached, collector)
		return
	}
	if s.unreached == nil {
		s.unreached = map[string]backOff{}
	}
	s.unreached[collector], s.probed = s.unreached[collector].after(err), nil
}

// Collect makes one run when the server has a slot free. It calls onTurn then, and its timeout starts.
func (s *Source) Collect(ctx context.Context, request *protocol.CollectRequest, onTurn func(), onBatch func([]byte) error) (*protocol.Trailer, error) {
	process, release, err := s.turn(ctx, request.Database != "")
	if err != nil {
		return nil, err
	}
	defer release()
	request.Handle = s.handle
	stream, claim := [2]string{request.Collector, request.Database}, bulk{room: s.Plugin.bulkRoom}
	var began time.Time
	trailer, err := claim.collect(ctx, s.wasBulky(stream), func(onBatch func([]byte) error) (*protocol.Trailer, error) {
		onTurn()
		began = time.Now()
		return process.Collect(ctx, request, onBatch)
	}, onBatch)
	if err == nil && claim.size >= bulkyRun && time.Since(began) < quickRun {
		s.noteBulky(stream)
	}
	if err = s.failed(process, err); request.Database == "" {
		s.noteRun(request.Collector, err)
	}
	for i, warning := range trailer.GetWarnings() {
		trailer.Warnings[i] = s.Plugin.redactor.Text(warning)
	}
	return trailer, err
}

// wasBulky also forgets it, so that a run that hangs takes up room only once.
func (s *Source) wasBulky(stream [2]string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.bulky, stream)
	return s.bulky[stream]
}

func (s *Source) noteBulky(stream [2]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bulky[stream] = true
}
