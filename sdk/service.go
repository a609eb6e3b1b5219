package sdk

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/tidemark/tidemark/schemas/protocol"
)

// service answers the host's calls for a [Plugin].
type service struct {
	protocol.UnimplementedPluginServer
	plugin Plugin
	log    hclog.Logger

	mu         sync.Mutex
	own        []*served
	files      map[[2]string]*served // by path and content
	collectors map[string]*served
	servers    map[string]*configured
	running    map[streamID]chan struct{}
}

type served struct {
	Collector
	buffers sync.Pool
}

type configured struct {
	Server
	engine           string
	collectorOptions map[string]string
}

type streamID struct{ server, collector, database string }

func newService(p Plugin, log hclog.Logger) *service {
	return &service{plugin: p, log: log, servers: map[string]*configured{}, running: map[streamID]chan struct{}{}}
}

// guard turns a panic into an error, so that it fails one call and not the plugin's other runs.
func (s *service) guard(call func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			s.log.Error("panic", "error", fmt.Sprint(r), "stack", string(debug.Stack()))
			err = fmt.Errorf("the plugin panicked: %v; its stack is in the log", r)
		}
	}()
	return call()
}

func (s *service) Describe(_ context.Context, request *protocol.DescribeRequest) (*protocol.DescribeResponse, error) {
	response := &protocol.DescribeResponse{Version: s.plugin.Version}
	for _, e := range s.plugin.Engines {
		response.Engines = append(response.Engines, &protocol.Engine{Name: e.Name, UrlSchemes: e.Schemes})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	collectors := map[string]*served{}
	for _, c := range s.load(request.Files) {
		for _, fault := range c.Faults {
			response.Faults = append(response.Faults, protocol.FromFault(fault))
		}
		if unreadable := len(c.Faults) > 0 && c.Name == "" && c.Origin.File == ""; !unreadable {
			response.Collectors = append(response.Collectors, protocol.FromDeclaration(&c.Declaration))
			collectors[c.Name] = c
		}
	}
	s.collectors = collectors
	return response, nil
}

// load lists the plugin's own collectors and then the files'. One that is unchanged stays, with what its driver has learnt.
func (s *service) load(files []*protocol.File) []*served {
	for _, c := range s.plugin.Collectors[len(s.own):] {
		if c.Collect == nil && len(c.Faults) == 0 && c.Origin.File == "" {
			c.Faults = append(c.Faults, c.Fault("it has no Collect function; make it with sdk.NewCollector"))
		}
		s.own = append(s.own, &served{Collector: c})
	}
	all, loaded := slices.Clone(s.own), map[[2]string]*served{}
	for _, file := range files {
		key := [2]string{file.Path, string(file.Content)}
		if loaded[key] = s.files[key]; loaded[key] == nil {
			loaded[key] = &served{Collector: loadFile(s.plugin.Engines, file.Path, file.Content)}
		}
		all = append(all, loaded[key])
	}
	s.files = loaded
	return all
}

func (s *service) Statements(_ context.Context, request *protocol.StatementsRequest) (*protocol.StatementsResponse, error) {
	response := &protocol.StatementsResponse{}
	add := func(list func(string) []Statement) {
		if list != nil {
			for _, statement := range list(request.Version) {
				response.Statements = append(response.Statements, &protocol.Statement{Name: statement.Name, Sql: statement.SQL})
			}
		}
	}
	add(s.engine(request.Engine).Statements)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.collectors)) {
		if c := s.collectors[name]; c.Engine == request.Engine {
			add(c.Statements)
			for _, grant := range c.Grants {
				response.Grants = append(response.Grants, &protocol.Grant{Collector: name, Sql: grant.SQL, Optional: grant.Optional})
			}
		}
	}
	return response, nil
}

func (s *service) engine(name string) Engine {
	if i := slices.IndexFunc(s.plugin.Engines, func(e Engine) bool { return e.Name == name }); i >= 0 {
		return s.plugin.Engines[i]
	}
	return Engine{}
}

func (s *service) Configure(ctx context.Context, request *protocol.ConfigureRequest) (*protocol.ConfigureResponse, error) {
	server := &configured{
		Server: Server{Name: request.Handle, URL: request.Url, Secret: request.Secret, Options: Options(request.OptionsJson)},
		engine: request.Engine, collectorOptions: request.CollectorOptionsJson,
	}
	if s.keepSource(server) {
		return &protocol.ConfigureResponse{}, nil
	}
	if open := s.engine(request.Engine).Open; open != nil {
		err := s.guard(func() (err error) {
			server.Source, err = open(context.WithoutCancel(ctx), &server.Server)
			return err
		})
		if err != nil {
			return &protocol.ConfigureResponse{Error: protocol.FromError(err)}, nil
		}
	}
	s.replace(request.Handle, server)
	return &protocol.ConfigureResponse{}, nil
}

// keepSource puts a server in force with its old connections, if only its collectors' options have changed.
func (s *service) keepSource(next *configured) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.servers[next.Name]
	same := old != nil && old.engine == next.engine && old.URL == next.URL && old.Secret == next.Secret && old.Options == next.Options
	if same {
		next.Source, s.servers[next.Name] = old.Source, next
	}
	return same
}

func (s *service) Release(_ context.Context, request *protocol.ReleaseRequest) (*protocol.ReleaseResponse, error) {
	s.replace(request.Handle, nil)
	return &protocol.ReleaseResponse{}, nil
}

// replace gives a handle a new server, or none, and closes its old one.
func (s *service) replace(handle string, server *configured) {
	s.mu.Lock()
	old := s.servers[handle]
	if s.servers[handle] = server; server == nil {
		delete(s.servers, handle)
	}
	s.mu.Unlock()
	if old == nil {
		return
	}
	if closer, ok := old.Source.(io.Closer); ok {
		if err := s.guard(closer.Close); err != nil {
			s.log.Debug("closing a server", "server", handle, "error", err)
		}
	}
}

func (s *service) releaseAll() {
	s.mu.Lock()
	handles := slices.Collect(maps.Keys(s.servers))
	s.mu.Unlock()
	for _, handle := range handles {
		s.replace(handle, nil)
	}
}

func (s *service) server(handle string) (*configured, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if server := s.servers[handle]; server != nil {
		return server, nil
	}
	return nil, fmt.Errorf("server %q has not been configured", handle)
}

func (s *service) collector(name string) (*served, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.collectors[name]; c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("the plugin has no collector %q", name)
}

func (s *service) Probe(ctx context.Context, request *protocol.ProbeRequest) (*protocol.ProbeResponse, error) {
	server, err := s.server(request.Handle)
	if err != nil {
		return nil, err
	}
	var info Info
	if prober, ok := server.Source.(Prober); ok {
		if err := s.guard(func() (err error) { info, err = prober.Probe(ctx); return err }); err != nil {
			return &protocol.ProbeResponse{Error: protocol.FromError(err)}, nil
		}
	} else if server.URL == Local+"://" {
		info.Now, info.NowLocal = time.Now(), time.Now()
	}
	response := &protocol.ProbeResponse{
		Version: protocol.ValidText(info.Version), Edition: protocol.ValidText(info.Edition),
		Clock: clockOf(info.Now, info.NowLocal), Plans: map[string]*protocol.Plan{},
	}
	for _, name := range request.Collectors {
		c, err := s.collector(name)
		if err != nil { // a reload has just removed it
			response.Plans[name] = &protocol.Plan{Error: protocol.FromError(err)}
			continue
		}
		if c.Probe == nil {
			continue
		}
		var plan Plan
		probe := &Probe{Server: &server.Server, Info: info, Options: Options(server.collectorOptions[name]), Thorough: request.Thorough}
		err = s.guard(func() (err error) { plan, err = c.Probe(ctx, probe); return err })
		response.Plans[name] = &protocol.Plan{Error: protocol.FromError(err), FansOut: plan.FansOut, Databases: plan.Databases}
	}
	return response, nil
}

func (s *service) Collect(request *protocol.CollectRequest, stream protocol.Plugin_CollectServer) error {
	server, err := s.server(request.Handle)
	if err != nil {
		return err
	}
	c, err := s.collector(request.Collector)
	if err != nil {
		return err
	}
	run := newRun(request, &c.Declaration)
	ctx := stream.Context()
	if run.Deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, run.Deadline)
		defer cancel()
	}
	leave, err := s.enter(ctx, streamID{request.Handle, request.Collector, request.Database})
	if err != nil {
		return err
	}
	defer leave()

	run.Server, run.Options, run.log, run.stream = &server.Server, Options(server.collectorOptions[c.Name]), s.log, stream
	run.buffers = &c.buffers
	defer run.returnBuffer()
	defer run.heartbeat(max(run.Timeout/4, 50*time.Millisecond))()

	if err = s.guard(func() error { return c.Collect(ctx, run) }); run.failed != nil {
		err = run.failed
	} else if err == nil {
		err = ctx.Err() // a collector that stops quietly on cancel has not sent every row
	}
	if err != nil {
		return run.send(&protocol.CollectResponse{Trailer: &protocol.Trailer{Error: protocol.FromError(err)}})
	}
	run.trailer.State = run.joinedState()
	return run.flush(&run.trailer)
}

// stuckAfter is how long a cancelled run may go on before only a restart can free its stream.
const stuckAfter = 30 * time.Second

// enter waits until a cancelled run of the same stream has returned, so that its query does not run twice.
func (s *service) enter(ctx context.Context, id streamID) (leave func(), err error) {
	done := make(chan struct{})
	for {
		s.mu.Lock()
		earlier := s.running[id]
		if earlier == nil {
			s.running[id] = done
			s.mu.Unlock()
			break
		}
		s.mu.Unlock()
		select {
		case <-earlier:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	unwatch := context.AfterFunc(ctx, func() {
		select {
		case <-done:
		case <-time.After(stuckAfter):
			s.log.Error("a run ignores its cancelled context, so the plugin restarts", "server", id.server, "collector", id.collector)
			os.Exit(1)
		}
	})
	return func() {
		unwatch()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, id)
		close(done)
	}, nil
}
