package alerts_test

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/tidemark/tidemark/host/hosttest"
	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
)

// fallBack is when New York's clocks go from 02:00 back to 01:00.
var fallBack = time.Date(2026, time.November, 1, 6, 0, 0, 0, time.UTC)

// onResponder has db1 be a simulated SQL Server in a zone. Each call of sample lets a minute pass, with that much CPU.
func onResponder(t *testing.T, zone string, start time.Time, test func(w *world, sample func(percent int64))) {
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		w, server := &world{Env: e, T: t, now: start}, sim.Start(t)
		server.Update(func(s *sim.State) {
			s.Clear()
			s.Zone, s.Started, s.Now = location, start.AddDate(0, 0, -1), start
		})
		e.Configure("servers: [{name: db1, url: %q, collectors: [cpu_utilization]}]", server.URL())
		test(w, func(percent int64) {
			w.Helper()
			server.Update(func(s *sim.State) {
				if s.Now = w.now.Add(time.Minute); percent >= 0 {
					s.CPU = append(s.CPU, sim.CPUSample{At: s.Now.Add(-time.Second), SQLServer: percent - 5, Idle: 100 - percent})
				}
			})
			w.tick(time.Minute)
		})
	})
}

const noSample = -1

func TestCPUFiresAndResolvesInTheRepeatedHour(t *testing.T) {
	onResponder(t, "America/New_York", fallBack.Add(-90*time.Second), func(w *world, sample func(int64)) {
		sample(90) // 01:59
		sample(noSample)
		sample(noSample)
		sample(90) // 01:02, the second time round
		w.happened()
		sample(90)
		w.happened("firing warning")
		w.Expect("SELECT sample_time FROM cpu_utilization_stats ORDER BY sample_time_utc", "2026-11-01T01:59:29", "2026-11-01T01:02:29", "2026-11-01T01:03:29")
		sample(20)
		sample(noSample)
		w.happened()
		sample(20)
		w.happened("resolved warning")
	})
}

// East of Greenwich the first UTC identity is hours before the last local one.
func TestCPUFiresAcrossTheSwitchFromLocalTimeToUTC(t *testing.T) {
	onResponder(t, "Asia/Tokyo", noon, func(w *world, sample func(int64)) {
		w.start()
		w.Import("db1", "cpu_utilization", "collection_time,sample_time,sqlserver_cpu_utilization\n2026-06-10T11:59:30Z,2026-06-10T20:59:00,90\n")
		sample(noSample)
		sample(noSample)
		w.Expect("SELECT state, streak, sample FROM tidemark_alerts", "pending|1|2026-06-10 20:59:00")
		sample(90)
		w.Expect("SELECT state, streak, sample FROM tidemark_alerts", "pending|2|2026-06-10 12:02:59+00")
		sample(96)
		w.happened("firing critical")
	})
}

func TestCPUThatStopsComingIsStaleNotRecovered(t *testing.T) {
	onResponder(t, "UTC", noon, func(w *world, sample func(int64)) {
		for range 3 {
			sample(90)
		}
		w.now = w.now.Add(time.Hour)
		sample(noSample)
		sample(noSample)
		if w.happened("firing warning"); !w.alerts().Firing[0].Stale {
			w.Fatal("it is not stale")
		}
	})
}
