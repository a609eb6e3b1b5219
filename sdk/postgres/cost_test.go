package postgres_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres"
	"github.com/tidemark/tidemark/sdk/postgres/postgrestest"
)

// countTrips relays one connection to db, and counts the messages after which the client must wait.
func countTrips(t *testing.T, db *pgtest.Database) (url string, trips *atomic.Int32) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	server := must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", db.Port)))
	t.Cleanup(func() { _, _ = listener.Close(), server.Close() })
	trips = new(atomic.Int32)
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		go func() { _, _ = io.Copy(client, server) }()
		backend := pgproto3.NewBackend(client, client)
		for message, err := backend.ReceiveStartupMessage(); err == nil; message, err = backend.Receive() {
			switch message.(type) {
			case *pgproto3.Sync, *pgproto3.Flush, *pgproto3.Query:
				trips.Add(1)
			}
			_, _ = server.Write(must(message.Encode(nil)))
		}
	}()
	return fmt.Sprintf("postgres://postgres@%s/%s?sslmode=disable", listener.Addr(), db.Name), trips
}

func TestAWarmRunIsOneRoundTrip(t *testing.T) {
	url, trips := countTrips(t, hourly(t, "UTC"))
	p := start(t, url, one, events("marked", "SELECT id, at FROM t WHERE at >= @since"))
	for _, collector := range []string{"c", "marked"} {
		p.Run(all(collector))
		before := trips.Load()
		if p.Run(all(collector)); trips.Load()-before != 1 {
			t.Errorf("%s took %d round trips", collector, trips.Load()-before)
		}
	}
}

func TestASecondServerBorrowsTheLayoutOnlyIfItFits(t *testing.T) {
	p := start(t, pgtest.New(t).URL, snapshot("c", "float64", "SELECT * FROM t"))
	runOn := func(table string) (roundTrips int64) {
		db := pgtest.New(t)
		db.Exec("CREATE TABLE t AS SELECT " + table)
		url, trips := countTrips(t, db)
		if err := p.Use(&protocol.ConfigureRequest{Handle: postgrestest.Handle, Engine: "postgresql", Url: url}); err != nil {
			t.Fatal(err)
		}
		want(t, p.Run(all("c")).Select("v"), "7")
		return int64(trips.Load())
	}
	if first, second := runOn("7::int4 AS v"), runOn("7::int4 AS v"); second != first-3 {
		t.Errorf("the first server took %d round trips and the second %d, want three fewer", first, second)
	}
	for _, other := range []string{"7::float4 AS v", "1 AS a, 7::float4 AS v", "7::float4 AS v, 1 AS a"} {
		runOn(other)
	}
}

// counted reads 100 rows and reports its allocations as a warning.
func counted() sdk.Collector {
	c := postgres.Collector(sdk.Declaration{
		Name: "counted", Engine: "postgresql", Kind: sdk.Snapshot,
		Columns: []sdk.Column{{Name: "id", Type: "int64"}, {Name: "at", Type: "timestamptz"}, {Name: "note", Type: "text"}, {Name: "price", Type: "decimal(18,2)"}},
		Query:   "SELECT id, now() AS at, md5(id::text) AS note, id * 1.25 AS price FROM generate_series(1, 100) id",
	})
	collect := c.Collect
	c.Collect = func(ctx context.Context, run *sdk.Run) error {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := collect(ctx, run)
		runtime.ReadMemStats(&after)
		run.Warnf("%d", after.Mallocs-before.Mallocs)
		return err
	}
	return c
}

func TestAWarmRunAllocatesLittle(t *testing.T) {
	p, fewest := start(t, pgtest.New(t).URL), 1<<30
	for range 20 { // the count takes in whatever else the process does
		fewest = min(fewest, must(strconv.Atoi(p.Run(all("counted")).Warnings[0])))
	}
	if t.Log(fewest, "allocations"); fewest > 50 {
		t.Error("want at most 50")
	}
}
