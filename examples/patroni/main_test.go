package main

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/plugintest"
)

// node is a Patroni REST API on loopback, with a certificate of its own.
type node struct {
	address, caFile string
	history         atomic.Value
}

func newNode(t *testing.T) *node {
	n := &node{caFile: filepath.Join(t.TempDir(), "ca.pem")}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /cluster", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"members": [{"name": "db1", "role": "leader", "state": "running", "timeline": 2}]}`)
	})
	routes.HandleFunc("GET /history", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(n.history.Load())
	})
	server := httptest.NewUnstartedServer(routes)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // the kit cuts connections on purpose
	server.StartTLS()
	t.Cleanup(server.Close)
	n.address = server.Listener.Addr().String()
	if err := os.WriteFile(n.caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return n
}

func (n *node) feed(events []plugintest.Event) error {
	history := [][]any{}
	for _, e := range events {
		history = append(history, []any{e.ID, e.At.Unix(), "no recovery target specified", e.At, "db1"})
	}
	n.history.Store(history)
	return nil
}

func TestConformance(t *testing.T) {
	n := newNode(t)
	plugintest.Run(t, plugintest.Config{
		Servers: []plugintest.Server{{URL: "patroni://" + n.address, Secret: "unused-s3cret", Options: fmt.Sprintf(`{"ca_file": %q}`, n.caFile)}},
		Feeds:   map[string]plugintest.Feed{"patroni_failovers": n.feed},
	})
}

func TestAnUnknownCertificateIsRefused(t *testing.T) {
	source, err := open(t.Context(), &sdk.Server{URL: "patroni://" + newNode(t).address})
	if err != nil {
		t.Fatal(err)
	}
	_, err = source.(*cluster).Probe(t.Context())
	if schemas.ClassOf(err) != sdk.Unreachable || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("got %v, want an unreachable error about the certificate", err)
	}
}

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"db1": "https://db1:8008", "db1:9000/": "https://db1:9000", "[::1]": "https://[::1]:8008",
	} {
		if got, err := nodeURL(schemeTLS, address); err != nil || got.String() != want {
			t.Errorf("%s gave %s, %v; want %s", address, &got, err, want)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, c := range []struct{ url, options, want string }{
		{"patroni://", "", "not just a host and port"},
		{"patroni://admin:s3cret@db1", "", "not just a host and port"},
		{"patroni://db1", `{"peers": ["https://db2:8008"]}`, "not just a host and port"},
		{"patroni://db1", `{"peers": "db2"}`, "peers"},
		{"patroni://db1", `{"ca_file": "missing.pem"}`, "missing.pem"},
		{"patroni://db1", `{"ca_file": "go.mod"}`, "holds no certificate"},
	} {
		_, err := open(t.Context(), &sdk.Server{URL: c.url, Options: sdk.Options(c.options)})
		if schemas.ClassOf(err) != sdk.Data || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s with %s: got %v, want a data error with %q and no password", c.url, c.options, err, c.want)
		}
	}
}
