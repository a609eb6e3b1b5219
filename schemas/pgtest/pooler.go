package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Pooler starts PgBouncer in transaction mode, with one server connection for each database, and lets in
// a role whose password is "secret". It gives the database's URL there for a login, as [Database.URLFor] does.
// Settings are more lines of its config, as in "default_pool_size = 4".
func (d *Database) Pooler(role string, settings ...string) (urlFor func(login string) string) {
	t := d.t
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			Skip(t, "pgbouncer was not found: install it (Debian: apt-get install pgbouncer)")
		}
	}
	dir, dirErr := os.MkdirTemp("", "tidemark-pgbouncer-")
	port, portErr := FreePort()
	if err := errors.Join(dirErr, portErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	ini := fmt.Appendf(nil, `[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 1
%s
`, d.Port, port, strings.Join(settings, "\n"))
	ctx, stop := context.WithCancel(context.Background())
	process := exec.CommandContext(ctx, program, "ini")
	t.Cleanup(func() { stop(); _ = process.Wait() })
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "users"), fmt.Appendf(nil, "%q \"secret\"\n", role), 0o644),
		os.WriteFile(filepath.Join(dir, "ini"), ini, 0o644),
		Unprivileged(process, dir), process.Start(),
	); err != nil {
		t.Fatal(err)
	}
	address := fmt.Sprint("127.0.0.1:", port)
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			break
		}
	}
	return func(login string) string { return "postgres://" + login + "@" + address + "/" + d.Name }
}
