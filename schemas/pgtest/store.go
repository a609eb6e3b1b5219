package pgtest

import (
	"context"
	"crypto/rand"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
)

// StoreVariable names a superuser's URL of a database that tests take as the model for their stores.
const StoreVariable = "TIDEMARK_TEST_STORE"

// NewStore makes an empty database for a store, as [New] does. Where [StoreVariable] is set, it makes it
// on that server instead, with the model's extensions and Citus workers, and drops it when the test ends.
func NewStore(t testing.TB) *Database {
	t.Helper()
	if os.Getenv(StoreVariable) == "" {
		return New(t)
	}
	address, err := url.Parse(os.Getenv(StoreVariable))
	if err != nil || address.Host == "" {
		t.Fatalf("%s is not a URL such as postgres://postgres@127.0.0.1:5432/metrics", StoreVariable)
	}
	model, name := &Database{URL: address.String(), t: t}, "tidemark_test_"+strings.ToLower(rand.Text())
	extensions := model.Rows("SELECT quote_ident(extname) FROM pg_extension WHERE extname <> 'plpgsql' ORDER BY oid")
	create := func(node url.URL) *Database {
		admin := &Database{URL: node.String(), t: t}
		admin.Exec("CREATE DATABASE " + name + " TEMPLATE template0")
		t.Cleanup(func() { admin.Exec("DROP DATABASE " + name + " WITH (FORCE)") })
		node.Path = "/" + name
		made := &Database{Name: name, URL: node.String(), t: t}
		for _, extension := range extensions {
			made.Exec("CREATE EXTENSION IF NOT EXISTS " + extension + " CASCADE")
		}
		return made
	}
	store := create(*address)
	if slices.Contains(extensions, "citus") {
		// Adding a node rewrites its roles, which two databases cannot do at once.
		turn := model.connect()
		defer turn.Close(context.Background())
		if _, err := turn.Exec(context.Background(), "SELECT pg_advisory_lock(0)"); err != nil {
			t.Fatal(err)
		}
		for _, line := range model.Rows("SELECT groupid, nodename, nodeport FROM pg_dist_node WHERE noderole = 'primary' ORDER BY 1") {
			node, worker := strings.Split(line, "|"), *address
			add := "citus_set_coordinator_host"
			if worker.Host = net.JoinHostPort(node[1], node[2]); node[0] != "0" {
				add = "citus_add_node"
				create(worker)
			}
			store.Exec("SELECT "+add+"($1, $2)", node[1], node[2])
		}
	}
	return store
}
