//go:build linux

package store_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/service"
)

var cycles = flag.Int("cycles", 16, "how many times to insert and purge")

func TestRetentionComesFromTheConfigAndThenTheDeclaration(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	f.declare("plain", oneRow+"rollup: [n]")
	f.declare("declared", oneRow+"retention: 7d")
	f.declare("configured", oneRow+"retention: 7d")
	for config, want := range map[string]map[string]int{
		"":                {"plain": 30, "declared": 7, "configured": 2, "collection_log": 60, "plain_hourly": 366},
		"retention: 30d":  {"plain": 30, "declared": 30, "configured": 2, "collection_log": 30, "plain_hourly": 366},
		"retention: 400d": {"plain": 400, "declared": 400, "configured": 2, "collection_log": 400, "plain_hourly": 400},
	} {
		f.Restart()
		f.configure("collectors: {configured: {retention: 2d}}\n" + config)
		purged := f.purgeAt(noon, nil)
		for table, kept := range want {
			if got := purged[table].Before; !got.Equal(days(-kept)) {
				t.Errorf("under %q, %s is purged before %s; want %d days kept", config, table, got, kept)
			}
		}
	}
}

func TestAServerThatLeftTheConfigIsStillPurged(t *testing.T) {
	onBothStores(t, func(f *fixture) {
		f.declare("t", oneRow)
		f.collectAt(noon)
		f.Restart()
		f.Configure("servers: [{name: other, url: %q, collectors: [t]}]", f.source.URL)
		f.SetClock(days(31))
		f.Serve()
		hosttest.Patiently(f.T, "its rows to go", func() bool { return f.Number("SELECT count(*) FROM t WHERE server_id = 1") == 0 })
	})
}

func TestAPurgeThatIsCutShortLeavesTheSealRight(t *testing.T) {
	onBothStores(t, func(f *fixture) {
		f.declare("t", events("SELECT n AS id, timestamptz '2026-01-01Z' + n * interval '1 s' AS at, '' AS note FROM generate_series(1, 110000) AS n"))
		f.collectAt(noon)
		f.purgeAt(days(31), nothing)
		f.Spy.FailOnce(hosttest.Committed, errors.New("cut short"))
		if _, err := f.Host().Purge(f.Context(), service.PurgeRequest{}); err == nil {
			f.Fatal("the purge went on")
		}
		f.Expect("SELECT count(*) FROM t", "60000")
		_, err := f.Host().Rewind(f.Context(), service.RewindRequest{StreamRequest: service.StreamRequest{Server: "s", Collector: "t"}, To: "2025-01-01T00:00:00Z"})
		if f.check(err); f.Collect() != 0 {
			f.Fatal("purged rows came back")
		}

		// Each new version costs a run under way its work, and a second fails it.
		const version = "SELECT version FROM checkpoints WHERE collector = 't'"
		f.Import("s", "t", "id,at,collection_time\n0,2026-01-01T00:00:00Z,2026-01-01T00:00:00Z\n")
		was := f.Number(version)
		if purged, now := f.purgeAt(days(31), nil)["t"].Rows, f.Number(version); purged != 60001 || now != was+1 {
			f.Fatalf("three steps purged %d rows, and took the version from %d to %d", purged, was, now)
		}
	})
}

func TestAPurgeDoesNotWaitForALongWrite(t *testing.T) {
	onBothStores(t, func(f *fixture) {
		f.InstallSelf("ticks", "ticks")
		f.Configure("defaults: {collectors: [ticks]}\nservers: [{name: a, url: 'local://'}, {name: b, url: 'local://'}]")
		f.collectAt(noon)
		writing, release := make(chan struct{}), make(chan struct{})
		f.Spy.Hook(func(step hosttest.Step) error {
			if step == hosttest.Write {
				close(writing)
				<-release
			}
			return nil
		})
		var importing sync.WaitGroup
		importing.Go(func() { f.Import("a", "ticks", "id,at\n2,2026-01-01T00:00:00Z\n") })
		<-writing
		purged := f.purgeAt(days(31), nil)["ticks"]
		close(release)
		if importing.Wait(); purged.Rows != 1 || !slices.Equal(purged.Busy, []string{"a"}) {
			f.Errorf("beside the import: %+v", purged)
		}
		if purged = f.purgeAt(days(31), nil)["ticks"]; purged.Rows != 2 || purged.Busy != nil {
			f.Errorf("after it: %+v", purged)
		}
	})
}

func TestServersShareAPurgesTransactions(t *testing.T) {
	onBothStores(t, func(f *fixture) {
		f.InstallSelf("ticks", "ticks")
		var config strings.Builder
		for n := range 250 {
			fmt.Fprintf(&config, "\n- {name: s%d, url: 'local://'}", n)
		}
		f.Configure("defaults: {collectors: [ticks]}\nservers:%s", config.String())
		f.collectAt(noon)
		f.purgeAt(days(31), nothing)
		f.Spy.Take()
		if purged, steps := f.purgeAt(days(31), nil)["ticks"].Rows, f.Spy.Take(); purged != 250 || steps[hosttest.Begin] != 2 || steps[hosttest.ReadCheckpoints] > 0 {
			f.Errorf("%d rows took %v", purged, steps)
		}
		if stored := f.Collect(); stored != 0 {
			f.Errorf("%d purged rows came back", stored)
		}
	})
}

func TestATextGoesWithItsLastRow(t *testing.T) {
	onBothStores(t, func(f *fixture) {
		f.source.Exec("CREATE TABLE t AS SELECT n AS hash, 'text ' || n AS body FROM generate_series(1, 2) AS n")
		f.declare("t", "kind: snapshot\ncolumns: [{name: hash, type: int64}, {name: body, type: text, once_per: hash}]\nquery: SELECT * FROM t")
		f.Configure("defaults: {collectors: [t]}\nservers: [{name: a, url: %q}, {name: b, url: %[1]q}]", f.source.URL)
		f.collectAt(noon)
		f.source.Exec("DELETE FROM t WHERE hash = 1")
		f.collectAt(days(10))
		f.purgeAt(days(31), nil)
		f.Expect("SELECT body FROM tidemark_texts", "text 2", "text 2")
		f.purgeAt(days(41), nil)
		f.Expect("SELECT body FROM tidemark_texts")
		f.Collect()
		f.Expect("SELECT body FROM t_with_text", "text 2", "text 2")
	})
}

// For the full trial: go test ./host/acceptance/store -run LevelsOff -v -args -cycles 1000
func TestTheStoreLevelsOffWhileTheHostCollects(t *testing.T) {
	onBothStores(t, func(f *fixture) {
		f.declare("bulk", events("SELECT n AS id, now() AS at, md5(random()::text) || md5(random()::text) AS note FROM generate_series(1, 2000) AS n")+"interval: 24h")
		f.declare("busy", oneRow+"interval: 1s\nrollup: [n]")
		const kept = 4
		f.Serve()
		var began []time.Time
		var sizes []int64
		for cycle := range *cycles {
			began = append(began, time.Now())
			f.Collect("bulk")
			_, err := f.Host().Purge(f.Context(), service.PurgeRequest{OlderThan: new(time.Since(began[max(cycle-kept+1, 0)]))})
			f.check(err)
			sizes = append(sizes, f.Status().StoreSize)
		}
		early, late := slices.Max(sizes[:*cycles/2]), slices.Max(sizes[*cycles/2:])
		if f.Logf("at most %d bytes in the first half, and %d in the second", early, late); late > early*5/4 {
			f.Errorf("the store grows: %d", sizes)
		}
		f.Expect("SELECT collector, message FROM checkpoints WHERE failing")
	})
}
