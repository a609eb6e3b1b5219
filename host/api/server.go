package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tidemark/tidemark/host/dashboard"
	"github.com/tidemark/tidemark/host/service"
)

const (
	prefix = "/api/v1/"
	// errorTrailer ends a query's result that was cut short.
	errorTrailer = "Tidemark-Error"
	maxRequest   = 16 << 20
)

// frame is one line of a response: any number with progress, then one with the result or the error.
type frame struct {
	Progress *service.Progress `json:"progress,omitempty"`
	Result   json.RawMessage   `json:"result,omitempty"`
	Error    string            `json:"error,omitempty"`
}

// Server is a host's listener, and its hold on data_dir.
type Server struct {
	host     *service.Host
	lock     *flock.Flock
	listener net.Listener
	token    string
	codes    codes
	http     *http.Server
	stop     context.CancelFunc
	calls    sync.RWMutex // held for reading by each request
}

// Listen claims the data folder and the port. Requests wait until [Server.Start].
func Listen(host *service.Host) (s *Server, err error) {
	cfg := host.Config()
	s = &Server{host: host}
	if s.lock, err = claim(cfg); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", cfg.Listen); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; stop what uses that port, or set listen to another in the config", err), s.lock.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop, s.http = stop, &http.Server{Handler: s.guard(s.routes()), ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	if s.token, err = ensureToken(cfg); err == nil {
		err = announce(cfg, s.listener)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Address is where the server listens.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Start answers requests until [Server.Close].
func (s *Server) Start() {
	go func() { _ = s.http.Serve(s.listener) }() // it ends only when closed
}

// Close ends the requests under way and gives up the data folder.
func (s *Server) Close() {
	s.stop()
	_, _ = s.http.Close(), s.listener.Close()
	s.calls.Lock()
	_, _ = os.Remove(filepath.Join(s.host.Config().DataDir, addressFile)), s.lock.Close()
}

func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		asset, isAsset := strings.CutPrefix(r.URL.Path, dashboard.AssetPrefix)
		switch allowed := s.allows(r); {
		case !s.ownName(r.Host):
			http.Error(w, "unknown Host; use the address in listen", http.StatusForbidden)
		case isAsset && r.Method == http.MethodGet:
			dashboard.Asset(w, asset)
		case !allowed:
			refuse(w, r)
		case !s.calls.TryRLock():
			http.Error(w, "the host is stopping", http.StatusServiceUnavailable)
		default:
			defer s.calls.RUnlock()
			next.ServeHTTP(w, r)
		}
	})
}

// ownName refuses other names, which a web page could point at this address.
func (s *Server) ownName(hostHeader string) bool {
	name := (&url.URL{Host: hostHeader}).Hostname()
	listen, _, _ := net.SplitHostPort(s.host.Config().Listen)
	machine, _ := os.Hostname()
	return net.ParseIP(name) != nil || name != "" && (strings.EqualFold(name, "localhost") || strings.EqualFold(name, listen) || strings.EqualFold(name, machine))
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for name, handler := range map[string]http.HandlerFunc{
		"collect": operation(s.host.Collect), "status": operation(s.host.Status), "explain": operation(s.host.Explain),
		"rewind": operation(s.host.Rewind), "purge": operation(s.host.Purge), "verify": operation(s.host.Verify),
		"reload": operation(s.host.Reload), "import": s.importFile, "query": s.query, "backup": s.backup,
		"alert/list": operation(s.host.Alerts), "alert/history": operation(s.host.AlertHistory), "alert/mute": operation(s.host.Mute), "alert/unmute": operation(s.host.Unmute),
		"select": operation(s.host.Select), "ping": operation(ping),
		"ask": operation(s.host.Ask), "fleet": operation(s.host.Fleet), "collection": operation(s.host.Collection), "range": operation(s.readRange),
		"link": operation(s.link), "sign-in": http.MaxBytesHandler(operation(s.signIn), 1024).ServeHTTP,
	} {
		mux.Handle("POST "+prefix+name, handler)
	}
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { dashboard.Page(w, http.StatusOK) })
	mux.HandleFunc("GET /metrics", s.metrics)
	mux.HandleFunc("GET /health", s.health)
	return mux
}

func decode(w http.ResponseWriter, r *http.Request, into any) bool {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err == nil && len(body) > 0 {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		http.Error(w, "the request is not JSON of the right shape: "+err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

func operation[Request, Response any](call func(context.Context, Request) (Response, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if request := new(Request); decode(w, r, request) {
			respond(w, r, func(ctx context.Context) (any, error) { return call(ctx, *request) })
		}
	}
}

func respond(w http.ResponseWriter, r *http.Request, call func(context.Context) (any, error)) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	send := func(f frame) {
		if json.NewEncoder(w).Encode(f) == nil { // a client that has gone also cancels the context
			_ = http.NewResponseController(w).Flush()
		}
	}
	result, err := call(service.WithProgress(r.Context(), func(p service.Progress) { send(frame{Progress: &p}) }))
	var last frame
	if err == nil {
		last.Result, err = json.Marshal(result)
	}
	if err != nil {
		last.Error = err.Error()
	}
	send(last)
}

// importFile takes the file as the body: a token's holder must not be able to name files on the host.
func (s *Server) importFile(w http.ResponseWriter, r *http.Request) {
	respond(w, r, func(ctx context.Context) (any, error) {
		file, err := os.CreateTemp(s.host.Config().DataDir, "import-*")
		if err != nil {
			return nil, err
		}
		defer os.Remove(file.Name())
		_, err = io.Copy(file, r.Body)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, fmt.Errorf("receiving the file: %w", err)
		}
		query := r.URL.Query()
		return s.host.Import(ctx, service.ImportRequest{Server: query.Get("server"), Collector: query.Get("collector"), Name: query.Get("name"), Path: file.Name()})
	})
}

func (s *Server) query(w http.ResponseWriter, r *http.Request) {
	var request service.QueryRequest
	if !decode(w, r, &request) {
		return
	}
	stream(w, func() error { return s.host.Query(r.Context(), request, w) })
}
