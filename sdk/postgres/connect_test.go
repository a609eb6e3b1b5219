package postgres_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/postgres/postgrestest"
)

var one = snapshot("c", "int64", "SELECT 1 AS v")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestPasswords(t *testing.T) {
	db := pgtest.New(t)
	role, _ := postgrestest.Login(db)
	const awkward = `a b;c}d=e@f/g%h'#?`
	db.Exec("ALTER ROLE "+role+" PASSWORD $1", awkward)
	p := start(t, db.URL, one)
	for _, url := range []string{db.URLFor(role + ":overridden"), fmt.Sprintf("host=127.0.0.1 port=%d user=%s dbname=%s", db.Port, role, db.Name)} {
		wantError(t, p.Use(&protocol.ConfigureRequest{Url: url, Secret: awkward}), schemas.OK)
		want(t, p.Run(all("c")).Select("v"), "1")
	}
	for url, class := range map[string]schemas.Class{
		db.URLFor(role + ":hunter2"):            schemas.Permission,
		db.URLFor(role + ":hunter2%zz"):         schemas.Data,
		"postgres://u:hunter2@127.0.0.1:port/x": schemas.Data,
	} {
		err := p.Use(&protocol.ConfigureRequest{Url: url})
		if err == nil {
			err = failure(t, p, all("c"))
		}
		if wantError(t, err, class, "password"); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the error shows the password: %v", err)
		}
	}
}

func TestAServerThatIsDownOrSilent(t *testing.T) {
	t.Parallel()
	listener := must(net.Listen("tcp", "127.0.0.1:0")) // the kernel accepts for it
	url := "postgres://u@" + listener.Addr().String() + "/db"
	p := start(t, url, one)
	for range 2 { // the second run waits for the first to have let go
		wantError(t, failure(t, p, &protocol.CollectRequest{Collector: "c", TimeoutMs: 200}), schemas.Timeout)
	}
	wantError(t, p.Use(&protocol.ConfigureRequest{Url: url + "?connect_timeout=1"}), schemas.OK)
	_, err := p.Plan("c", false)
	wantError(t, err, schemas.Unreachable, listener.Addr().String(), "timeout")

	_ = listener.Close()
	wantError(t, failure(t, p, all("c")), schemas.Unreachable, listener.Addr().String(), "the server is up")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	db := pgtest.Private(t).NewDatabase(t)
	p := start(t, db.URL, snapshot("c", "bool", "SELECT ssl AS v FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
	try := func(url string) (string, error) {
		wantError(t, p.Use(&protocol.ConfigureRequest{Url: url}), schemas.OK)
		result, err := p.Try(t.Context(), all("c"))
		return fmt.Sprint(result.Select("v"), err), err
	}
	_, err := try(db.URL + "?sslmode=verify-full")
	wantError(t, err, schemas.Unreachable, "turn on ssl")

	web := httptest.NewTLSServer(nil) // for its self-signed certificate, which names 127.0.0.1
	web.Close()
	certificate := filepath.Join(db.Dir, "server.crt")
	writeFile(t, certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}))
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey))})
	// The server writes the key itself, since it must own it.
	db.Exec("COPY (SELECT unnest(string_to_array($1, E'\\n'))) TO '"+filepath.Join(db.Dir, "server.key")+"'", string(key))
	if err := os.Chmod(filepath.Join(db.Dir, "server.key"), 0o600); err != nil {
		t.Fatal(err)
	}
	db.Exec("ALTER SYSTEM SET ssl = on")
	db.Exec("SELECT pg_reload_conf()")
	await(t, db, "SELECT current_setting('ssl')::bool")

	for query, encrypted := range map[string]bool{"": true, "?sslmode=disable": false, "?sslmode=require": true, "?sslmode=verify-full&sslrootcert=" + certificate: true} {
		if got, _ := try(db.URL + query); got != fmt.Sprintf("[%v] <nil>", encrypted) {
			t.Errorf("%q: encrypted = %s, want %v", query, got, encrypted)
		}
	}
	_, err = try(db.URL + "?sslmode=verify-full")
	wantError(t, err, schemas.Unreachable, "x509", "sslrootcert=")
}

func TestBehindATransactionPooler(t *testing.T) {
	db := hourly(t, "Asia/Tokyo")
	role, _ := postgrestest.Login(db)
	db.Exec("GRANT SELECT ON t TO " + role)
	urlFor := db.Pooler(role)
	url := urlFor(role + ":secret")

	// An application shares the one server connection, between the plugin's transactions.
	application := db.Database(t, db.Name)
	application.URL = url
	p := start(t, url, events("c", "SELECT id, utc AS at FROM t WHERE utc >= @since"))
	useSQL(t, p, url, "SELECT count(*)::text FROM t")
	for range 3 {
		_, err := p.Plan("c", true)
		wantError(t, err, schemas.OK)
		want(t, p.Run(since("c", protocol.Frame_FRAME_UTC, noon)).Select("id"), "0", "1", "2")
		want(t, p.Run(all("in_go")).Select("v"), "27")
		want(t, application.Rows("SELECT current_setting('statement_timeout'), current_setting('transaction_read_only'), current_setting('search_path')"), `0|off|"$user", public`)
		application.Exec("DISCARD ALL")
	}
	wantError(t, p.Use(&protocol.ConfigureRequest{Url: urlFor(role + ":wrong")}), schemas.OK)
	wantError(t, failure(t, p, all("c")), schemas.Permission, "password")
}
