package pgtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Server is a throwaway PostgreSQL on loopback.
type Server struct {
	Port int
	// Dir is the data directory.
	Dir string

	bin      string
	settings []string
	process  *exec.Cmd
}

func binaries(t testing.TB) string {
	t.Helper()
	initdb, err := exec.LookPath("initdb")
	if installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); err != nil && len(installed) > 0 {
		initdb = installed[len(installed)-1]
	}
	if initdb, err = filepath.EvalSymlinks(initdb); err != nil || initdb == "." {
		Skip(t, "PostgreSQL's initdb was not found: install the server (Debian: apt-get install postgresql) or put it on PATH")
	}
	return filepath.Dir(initdb)
}

// FreePort finds a loopback port that nothing listens on.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// fill makes a stopped server whose data directory a program writes.
func fill(bin string, settings []string, program string, args ...string) (s *Server, err error) {
	s = &Server{bin: bin, settings: settings}
	if s.Port, err = FreePort(); err != nil {
		return nil, err
	}
	if s.Dir, err = os.MkdirTemp("", "tidemark-pg-"); err != nil {
		return nil, err
	}
	command := exec.Command(s.Program(program), append(args, "-D", s.Dir, "-U", "postgres", "--no-sync")...)
	if err := Unprivileged(command, s.Dir); err != nil {
		return nil, err
	}
	if output, err := command.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return s, nil
}

func create(bin string, settings ...string) (*Server, error) {
	s, err := fill(bin, settings, "initdb", "-A", "trust", "-E", "UTF8", "--no-locale")
	if err != nil {
		return nil, err
	}
	const access = "host all,replication postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
	if err := os.WriteFile(filepath.Join(s.Dir, "pg_hba.conf"), []byte(access), 0o600); err != nil {
		return nil, err
	}
	return s, s.Start()
}

// Standby starts a copy of the server that streams from it, with its settings and any more.
func (s *Server) Standby(t testing.TB, settings ...string) *Server {
	t.Helper()
	standby, err := fill(s.bin, slices.Concat(s.settings, settings), "pg_basebackup", "-h", "127.0.0.1", "-p", strconv.Itoa(s.Port), "-R", "-c", "fast")
	if err == nil {
		t.Cleanup(standby.remove)
		err = standby.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	return standby
}

// PID is the process id of a running server.
func (s *Server) PID() int { return s.process.Process.Pid }

// Program is the path of one of the server's programs, such as pgbench.
func (s *Server) Program(name string) string { return filepath.Join(s.bin, name) }

// Start starts a stopped server on its old port and waits until it answers.
func (s *Server) Start() error {
	args := []string{"-D", s.Dir, "-p", strconv.Itoa(s.Port), "-h", "127.0.0.1", "-k", "", "-F", "-N", "400", "--timezone=UTC", "--autovacuum=off"}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	logPath := filepath.Join(s.Dir, "server.log")
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	process := exec.Command(s.Program("postgres"), args...)
	process.Stderr = log
	if err := Unprivileged(process, s.Dir); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		if conn, err := pgconn.Connect(context.Background(), fmt.Sprintf("postgres://postgres@127.0.0.1:%d", s.Port)); err == nil {
			return conn.Close(context.Background())
		}
	}
	output, _ := os.ReadFile(logPath)
	return fmt.Errorf("PostgreSQL did not start:\n%s", output)
}

// Stop ends the server at once, as a crash would.
func (s *Server) Stop() { s.end(syscall.SIGQUIT) }

// Restart shuts the server down cleanly, and starts it with any more settings.
func (s *Server) Restart(settings ...string) error {
	s.end(syscall.SIGINT)
	s.settings = slices.Concat(s.settings, settings)
	return s.Start()
}

func (s *Server) end(signal os.Signal) {
	if s.process != nil {
		_ = s.process.Process.Signal(signal)
		_ = s.process.Wait()
		s.process = nil
	}
}

func (s *Server) remove() {
	s.Stop()
	_ = os.RemoveAll(s.Dir)
}
