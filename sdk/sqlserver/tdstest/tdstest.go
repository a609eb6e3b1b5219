// Package tdstest answers the SQL Server protocol on loopback, so that tests run the real driver
// through logins, TLS, typed parameters, result types, errors and cancels.
//
// It runs no SQL: a [Handler] decides what each batch returns. Start at [Start].
package tdstest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Handler answers a batch. Ctx ends when the client cancels or hangs up.
// An [*Error] reaches the client as the server's; [ErrHangUp] cuts the connection.
type Handler func(ctx context.Context, request *Request, response *Response) error

// Error is an error as SQL Server raises it.
type Error struct {
	Number  int32
	Message string
}

func (e *Error) Error() string { return e.Message }

// ErrHangUp makes the server close the connection in the middle of its answer.
var ErrHangUp = errors.New("hang up")

// ErrCancelled is the [context.Cause] of a handler whose client sent a cancel.
var ErrCancelled = errors.New("the client cancelled the batch")

// Login is what a client said of itself.
type Login struct {
	User, Password, Database, Application string
	// Encrypted says that the whole connection is under TLS.
	Encrypted bool
}

// Request is one batch.
type Request struct {
	Login  Login
	SQL    string
	Params map[string]Param // by name, without the @
}

// Param is a bound parameter. Its value is nil, a bool, int64, string or time.Time.
type Param struct {
	Type  string // as declared, such as datetime2(7)
	Value any
}

// Config says how a server behaves.
type Config struct {
	Handle Handler
	// Admit, if set, refuses a login by returning an [*Error].
	Admit func(context.Context, Login) error
	// Certificate, if set, makes the server require TLS.
	Certificate *tls.Certificate
}

// Server is a running responder.
type Server struct {
	// Addr is the host:port that it listens on.
	Addr string

	config Config
	open   atomic.Int64

	mu  sync.Mutex
	ctx context.Context
	cut context.CancelFunc
}

// Start runs a server until the test ends.
func Start(t testing.TB, config Config) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Addr: listener.Addr().String(), config: config}
	s.ctx, s.cut = context.WithCancel(context.Background())
	var accepting, serving sync.WaitGroup
	accepting.Go(func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			s.open.Add(1)
			s.mu.Lock()
			ctx := s.ctx
			s.mu.Unlock()
			serving.Go(func() {
				defer s.open.Add(-1)
				if err := s.serve(ctx, socket); err != nil {
					t.Errorf("tdstest: %v", err)
				}
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		s.CutConnections()
		serving.Wait()
	})
	return s
}

// URL is the server's address with the user monitor and no password.
func (s *Server) URL() string { return "sqlserver://monitor@" + s.Addr }

// Connections is the number of connections that are open.
func (s *Server) Connections() int { return int(s.open.Load()) }

// CutConnections closes every connection, as a restart does.
func (s *Server) CutConnections() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cut()
	s.ctx, s.cut = context.WithCancel(context.Background())
}

// serve returns only the errors that are the test's own: a client may hang up whenever it likes.
func (s *Server) serve(ctx context.Context, socket net.Conn) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	link := &link{Conn: socket}
	login, ok := s.logIn(ctx, link)
	if !ok {
		return nil
	}

	calls := make(chan call, 1)
	go func() {
		defer close(calls)
		defer hangUp()
		listen(ctx, link, calls)
	}()
	for c := range calls {
		response := &Response{link: link}
		if c.kind == packetAttention {
			response.finish(tokenDone, doneAttention)
			continue
		}
		request, err := parseRequest(c.message)
		if err == nil {
			request.Login = login
			err = s.config.Handle(c.ctx, request, response)
		}
		if raised, ok := errors.AsType[*Error](err); ok {
			response.Raise(raised)
		} else if errors.Is(err, ErrHangUp) {
			response.Flush()
			return nil
		} else if err != nil && c.ctx.Err() == nil {
			return fmt.Errorf("answering a batch: %w", err)
		}
		response.endResult()
		response.finish(tokenDoneProc, 0)
	}
	return nil
}

type call struct {
	message
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// listen passes on the client's messages, and cancels the batch before an attention.
func listen(ctx context.Context, l *link, calls chan<- call) {
	var last call
	for {
		m, err := l.receive()
		if err != nil {
			return
		}
		if last.cancel != nil {
			last.cancel(ErrCancelled) // anything but an attention comes only after the handler has returned
		}
		last.message = m
		last.ctx, last.cancel = context.WithCancelCause(ctx)
		select {
		case calls <- last:
		case <-ctx.Done():
			return
		}
	}
}
