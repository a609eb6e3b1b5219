package postgres_test

import (
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tidemark/tidemark/schemas/pgtest"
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
