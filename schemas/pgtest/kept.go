package pgtest

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// Kept starts a server whose data directory outlives the test, for data that is costly to make.
// The folder must be on the file system of the temporary one, where any user can reach it.
func Kept(t testing.TB, dir string, settings ...string) *Server {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "PG_VERSION")); err != nil {
		fresh, err := create(binaries(t))
		check(err)
		fresh.end(syscall.SIGINT)
		check(os.Rename(fresh.Dir, dir))
	}
	port, err := FreePort()
	check(err)
	s := &Server{Port: port, Dir: dir, bin: binaries(t), settings: settings}
	t.Cleanup(func() { s.end(syscall.SIGINT) })
	check(s.Start())
	return s
}
