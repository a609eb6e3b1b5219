// Package sqlserver_test follows rows from a simulated SQL Server, through the real driver, plugin and host, into each store.
package sqlserver_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/plugins"
	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/storage/duckdb"
)

func TestMain(m *testing.M) {
	hosttest.Main(m, hosttest.Parts{Plugin: func(string) sdk.Plugin { return plugins.Bundle("test") }, OpenDuckDB: duckdb.Open})
}

var (
	newYork, _ = time.LoadLocation("America/New_York")
	noon       = time.Date(2026, time.June, 10, 12, 0, 0, 0, newYork)
	// fallBack is when New York's clocks go from 02:00 back to 01:00.
	fallBack = time.Date(2026, time.November, 1, 6, 0, 0, 0, time.UTC)
)

func minutes(n int) time.Duration { return time.Duration(n) * time.Minute }

// afterNoon is n minutes from noon.
func afterNoon(n int) time.Time { return noon.Add(minutes(n)) }

// world is a host that runs one collector on the server "db1", which is in New York and starts empty.
type world struct {
	*hosttest.Env
	*testing.T
	server    *sim.Server
	collector string
}

func onEachStore(t *testing.T, collector string, test func(world)) {
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		w := world{e, t, sim.Start(t), collector}
		w.server.Update(func(s *sim.State) {
			s.Clear()
			s.Zone, s.Started = newYork, noon.AddDate(0, 0, -1)
		})
		e.Configure("servers: [{name: db1, url: %q, collectors: [%s]}]", w.server.URL(), collector)
		test(w)
	})
}

// at sets both clocks, and changes the server.
func (w world) at(now time.Time, changes ...func(*sim.State)) {
	w.SetClock(now)
	w.server.Update(func(s *sim.State) {
		s.Now = now
		for _, change := range changes {
			change(s)
		}
	})
}

// lands makes a run, which must store that many rows.
func (w world) lands(want int64) {
	w.Helper()
	if got := w.Collect(); got != want {
		w.Fatalf("%d rows landed, want %d; the stream is %+v", got, want, w.Stream("db1", w.collector))
	}
}

// ends makes a run of the one stream, which must end in that way.
func (w world) ends(status schemas.Class, failed bool, says string) {
	w.Helper()
	if runs := w.TryCollect(); len(runs) != 1 || runs[0].Status != status || runs[0].Failed != failed || !strings.Contains(runs[0].Message, says) {
		w.Fatalf("got %+v; want %s, failed %t, saying %q", runs, status, failed, says)
	}
}

// bound is the value of a parameter in the last statement with a tag.
func (w world) bound(tag, parameter string) any {
	requests := w.server.Requests(tag)
	return requests[len(requests)-1].Params[parameter].Value
}
