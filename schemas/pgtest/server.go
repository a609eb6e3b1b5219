package pgtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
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

func create(bin string, settings ...string) (s *Server, err error) {
	s = &Server{bin: bin, settings: settings}
	if s.Port, err = FreePort(); err != nil {
		return nil, err
	}
	if s.Dir, err = os.MkdirTemp("", "tidemark-pg-"); err != nil {
		return nil, err
	}
	initdb := exec.Command(filepath.Join(bin, "initdb"), "-D", s.Dir, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
	if err := Unprivileged(initdb, s.Dir); err != nil {
		return nil, err
	}
	if output, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	const access = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
	if err := os.WriteFile(filepath.Join(s.Dir, "pg_hba.conf"), []byte(access), 0o600); err != nil {
		return nil, err
	}
	return s, s.Start()
}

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
	process := exec.Command(filepath.Join(s.bin, "postgres"), args...)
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
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT)
		_ = s.process.Wait()
		s.process = nil
	}
}

func (s *Server) remove() {
	s.Stop()
	_ = os.RemoveAll(s.Dir)
}
