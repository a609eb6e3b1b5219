// Package io_test proves query and import through the real binary, on both stores.
package io_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const ordersCollector = `
name: orders
engine: postgresql
kind: events
columns:
  - {name: id, type: int64}
  - {name: happened_at, type: timestamptz}
  - {name: local_at, type: timestamp}
  - {name: paid, type: bool}
  - {name: load, type: float64}
  - {name: price, type: "decimal(38,4)"}
  - {name: note, type: text}
  - {name: hash, type: bytes}
key: [id]
watermark: {column: happened_at}
query: SELECT * FROM orders
`

const ordersSQL = `
CREATE TABLE orders (id bigint, happened_at timestamptz, local_at timestamp, paid bool, load float8, price numeric(38,4), note text, hash bytea);
INSERT INTO orders VALUES
    (1, '2024-11-03 05:30:00.654321Z', '2024-11-03 01:30:00.654321', true, 0.1, -1.234, E'=1+1,"é"\r\nb', '\x00ff'),
    (2, '2024-11-03 06:30:00Z', '0001-01-01', false, 'NaN', 9999999999999999999999999999999999.9999, '', ''),
    (3, '2024-11-03 06:30:00Z', NULL, NULL, NULL, NULL, NULL, NULL),
    (9223372036854775807, '2024-11-03 06:30:01Z', '9999-12-31 23:59:59.999999', true, '-Infinity', 0, 'NULL', '\x2c')`

const ordersJSON = `[
{"id":1,"happened_at":"2024-11-03T05:30:00.654321Z","local_at":"2024-11-03T01:30:00.654321","paid":true,"load":0.1,"price":"-1.2340","note":"=1+1,\"é\"\r\nb","hash":"\\x00ff"},
{"id":2,"happened_at":"2024-11-03T06:30:00Z","local_at":"0001-01-01T00:00:00","paid":false,"load":"NaN","price":"9999999999999999999999999999999999.9999","note":"","hash":"\\x"},
{"id":3,"happened_at":"2024-11-03T06:30:00Z","local_at":null,"paid":null,"load":null,"price":null,"note":null,"hash":null},
{"id":9223372036854775807,"happened_at":"2024-11-03T06:30:01Z","local_at":"9999-12-31T23:59:59.999999","paid":true,"load":"-Infinity","price":"0.0000","note":"NULL","hash":"\\x2c"}
]
`

// configure collects from the server "live", and adds servers that only take imports.
func configure(e *hosttest.Env, url string, others ...string) {
	e.Write("collectors/orders.yaml", ordersCollector)
	config := fmt.Sprintf("servers:\n  - {name: live, url: %q, collectors: [orders]}\n", url)
	for _, name := range others {
		config += fmt.Sprintf("  - {name: %s, url: %q, collectors: [orders]}\n", name, url+"?application_name="+name)
	}
	e.Configure("%s", config)
}

func ordersOf(server, columns string) string {
	return fmt.Sprintf("SELECT %s FROM orders JOIN servers USING (server_id) WHERE name = '%s' ORDER BY id", columns, server)
}

func expectOrders(t *testing.T, e *hosttest.Env, server, want string) {
	t.Helper()
	if got := e.MustRun("query", "--format", "json", ordersOf(server, "id, happened_at, local_at, paid, load, price, note, hash")); got != want {
		t.Errorf("server %s:\n%s\nwant:\n%s", server, got, want)
	}
}

func expectImport(t *testing.T, e *hosttest.Env, server, content, want string) {
	t.Helper()
	stdout, stderr, _ := e.Run("import", "--server", server, "--collector", "orders", e.Write("history.dat", content))
	if !strings.Contains(stdout+stderr, want) {
		t.Errorf("importing for %s: %s%s\nwant %q", server, stdout, stderr, want)
	}
}

func TestExportsImportUnchanged(t *testing.T) {
	source := pgtest.New(t)
	source.Exec(ordersSQL)
	var psql strings.Builder // psql's \copy saves these bytes
	conn := source.Connect()
	if _, err := conn.Exec(t.Context(), "SET TimeZone = 'Asia/Kolkata'"); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.PgConn().CopyTo(t.Context(), &psql, "COPY orders TO STDOUT (FORMAT csv, HEADER)"); err != nil {
		t.Fatal(err)
	}
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		e.Environ = []string{"TZ=America/New_York"}
		configure(e, source.URL)
		e.MustRun("collect")
		expectOrders(t, e, "live", ordersJSON)

		configure(e, source.URL, "csv", "parquet", "psql")
		for _, format := range []string{"csv", "parquet"} {
			exported := e.MustRun("query", "--format", format, ordersOf("live", "orders.*"))
			expectImport(t, e, format, exported, "stored 4, skipped 0")
			expectImport(t, e, "live", exported, "stored 0, skipped 4")
			expectOrders(t, e, format, ordersJSON)
		}
		e.Expect("SELECT count(DISTINCT collection_time) FROM orders", "1")
		expectImport(t, e, "psql", psql.String(), "stored 4")
		expectOrders(t, e, "psql", ordersJSON)
	})
}

func TestThroughARunningHost(t *testing.T) {
	source := pgtest.New(t)
	source.Exec(ordersSQL + "; TRUNCATE orders")
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		configure(e, source.URL)
		e.Start()

		// The fault lies past the first batch, which has been written by then.
		var long strings.Builder
		for id := range 3000 {
			fmt.Fprintf(&long, "%d,2024-01-01,%s\n", id, strings.Repeat("x", 1000))
		}
		expectImport(t, e, "live", "id,happened_at,note\n"+long.String()+"1.5,2024-01-01,\n", `history.dat: line 3002, column "id": type int64 cannot hold "1.5"`)

		const ssms = "\ufeffID,Happened_At,paid,note,hash\r\n1,2024-11-03 01:30:00.1234567 -04:00,1,,0x00FF\r\n2,2024-11-03 06:30:00.000,NULL,NULL,NULL\r\n"
		const excel = "Orders;;\r\nId;Happened At;Price\r\n3;03.11.2024 07:30;1.234,5\r\n;;\r\n"
		expectImport(t, e, "live", ssms, "stored 2")
		expectImport(t, e, "live", excel, "stored 1")
		expectOrders(t, e, "live", `[
{"id":1,"happened_at":"2024-11-03T05:30:00.123456Z","local_at":null,"paid":true,"load":null,"price":null,"note":"","hash":"\\x00ff"},
{"id":2,"happened_at":"2024-11-03T06:30:00Z","local_at":null,"paid":null,"load":null,"price":null,"note":null,"hash":null},
{"id":3,"happened_at":"2024-11-03T07:30:00Z","local_at":null,"paid":null,"load":null,"price":"1234.5000","note":null,"hash":null}
]
`)
		expectImport(t, e, "live", e.MustRun("query", "--format", "parquet", "SELECT * FROM orders"), "stored 0, skipped 3")

		if stdout, stderr, code := e.Run("query", "--format", "json", "DELETE FROM orders"); code != 1 || stdout != "" || !strings.Contains(stderr, "read-only") {
			t.Errorf("a DELETE: exit %d\n%s%s", code, stdout, stderr)
		}
		e.Expect("SELECT sum(id), sum(price) FROM orders", "6|1234.5000")
	})
}
