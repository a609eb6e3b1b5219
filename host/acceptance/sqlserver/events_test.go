package sqlserver_test

import (
	"strings"
	"testing"
	"time"

	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

const trace, health = "default_trace_events", "system_health_events"

// traced writes an event that ends now, or at its start if that is later.
func traced(sequence int64, start time.Time, text string) func(*sim.State) {
	return func(s *sim.State) {
		last := len(s.Trace) - 1
		s.Trace[last] = append(s.Trace[last], sim.TraceEvent{Sequence: sequence, Start: start, Duration: s.Now.Sub(start), Text: text})
	}
}

func rollOver(s *sim.State) { s.Trace = append(s.Trace, nil) }

func (w world) readWholeTrace(want bool) {
	w.Helper()
	if path := w.bound(trace, "path"); (path == sim.TraceSet) != want {
		w.Fatalf("the run read %s", path)
	}
}

func TestDefaultTraceOpensOlderFilesOnlyWhenTheyCanHoldSomethingNew(t *testing.T) {
	onEachStore(t, trace, func(w world) {
		w.at(afterNoon(1), traced(1, noon.Add(7*time.Millisecond), "CREATE LOGIN a WITH PASSWORD = 'hunter2'"), rollOver, traced(2, afterNoon(1), "b"))
		w.lands(2)
		w.readWholeTrace(true)

		w.at(afterNoon(6), traced(3, afterNoon(-30), "a long stall"))
		w.lands(1)
		w.readWholeTrace(false)

		w.at(afterNoon(11), traced(4, afterNoon(10), "before the rollover"), rollOver, traced(5, afterNoon(11), "after it"))
		w.lands(2)
		w.lands(0)
		w.readWholeTrace(false)

		w.rewind("2026-06-10T11:00:00")
		w.lands(0)
		w.readWholeTrace(true)
		w.Expect("SELECT event_time, text_data FROM default_trace_events WHERE event_sequence = 1", "2026-06-10T12:00:00.007|CREATE LOGIN a WITH PASSWORD = ***")
	})
}

func TestDefaultTraceLosesNothingWhenItsSequenceRestarts(t *testing.T) {
	onEachStore(t, trace, func(w world) {
		w.at(noon, traced(50, noon, "old"))
		w.lands(1)
		w.at(afterNoon(1), traced(51, afterNoon(-30), "a stall just before the shutdown"))
		w.at(afterNoon(20), func(s *sim.State) { s.Started = afterNoon(2) }, rollOver, traced(1, afterNoon(20), "new"))
		w.lands(2)
		// The new sequence passes the old mark before the next run.
		w.at(afterNoon(25), traced(2, afterNoon(10), "a stall below the old mark"), traced(60, afterNoon(25), "above it"))
		for range 3 {
			w.Collect()
		}
		w.Expect("SELECT event_sequence FROM default_trace_events ORDER BY 1", "1", "2", "50", "51", "60")
	})
}

func healthEvent(at time.Time, name, text string) func(*sim.State) {
	return func(s *sim.State) {
		s.Write("system_health", sim.Event{At: at, Name: name, Fields: sim.Field("message", text)})
	}
}

func TestSystemHealthBookmarkLosesNothing(t *testing.T) {
	onEachStore(t, health, func(w world) {
		w.at(noon, healthEvent(noon.AddDate(0, 0, -2), "wait_info", "before first_run"), healthEvent(noon, "connectivity_ring_buffer_recorded", "not wanted"))
		for n := range 4 {
			w.at(afterNoon(10*n), healthEvent(afterNoon(10*n), "wait_info", "a wait"))
			w.lands(1)
		}
		bookmarked := func(want bool) {
			w.Helper()
			if offset := w.bound("xevent_file", "file_offset"); (offset != nil) != want {
				w.Fatalf("the run read from the offset %v", offset)
			}
		}
		w.at(afterNoon(31), healthEvent(afterNoon(28), "error_reported", "late"), healthEvent(afterNoon(28), "error_reported", "late"))
		w.lands(2)
		bookmarked(true)

		w.rewind("2026-06-10T16:00:00Z")
		if run := w.TryCollect()[0]; run.RowsRead != 6 || run.RowsStored != 0 {
			w.Fatalf("after the rewind: got %+v, want 6 rows read and none stored", run)
		}
		w.lands(0)

		w.at(afterNoon(40), func(s *sim.State) { s.Sessions["system_health"].Gone = 6 }, healthEvent(afterNoon(40), "wait_info", "EXEC sp_addlogin 'a', 'hunter2'"))
		w.lands(1)
		bookmarked(false)
		w.Expect("SELECT count(*) FROM system_health_events WHERE event_xml LIKE '%sp_addlogin***</value>%'", "1")
	})
}

func TestSystemHealthFallsBackToTheRingBufferWithoutRepeats(t *testing.T) {
	onEachStore(t, health, func(w world) {
		w.at(noon, healthEvent(noon, "wait_info", "from the file"))
		w.lands(1)
		w.at(afterNoon(1), healthEvent(afterNoon(1), "wait_info", "from the ring"), func(s *sim.State) {
			s.Fail["xevent_file"] = &tdstest.Error{Number: 25718, Message: "The log file name is invalid."}
		})
		w.ends(schemas.OK, false, "so the ring buffer was")
		w.Expect("SELECT event_time FROM system_health_events ORDER BY 1", "2026-06-10T16:00:00Z", "2026-06-10T16:01:00Z")
	})
}

func TestAMissingGrantIsNamedAndItsBacklogArrivesOnceItIsGiven(t *testing.T) {
	for _, c := range []struct {
		collector, tag, says string
		number               int32
		optional             bool
	}{
		{cpu, "ticks", "GRANT VIEW SERVER STATE TO [monitor]", 300, false},
		{"memory_pressure_events", "ring_buffer", "GRANT VIEW SERVER STATE TO [monitor]", 300, false},
		{health, "xevent_session", "GRANT VIEW SERVER STATE TO [monitor]", 300, false},
		{"query_store", "query_store_options", "GRANT VIEW SERVER STATE TO [monitor]", 262, false},
		{jobs, jobs, "GRANT SELECT ON dbo.sysjobhistory TO [monitor]", 229, false},
		{trace, "default_trace", "GRANT ALTER TRACE TO [monitor]", 8189, true},
	} {
		t.Run(c.collector, func(t *testing.T) {
			onEachStore(t, c.collector, func(w world) {
				w.at(afterNoon(2), func(s *sim.State) {
					s.Add(1, noon)
					s.Add(2, afterNoon(1))
					s.Fail[c.tag] = &tdstest.Error{Number: c.number, Message: "The permission was denied."}
				})
				w.ends(schemas.Permission, !c.optional, c.says)
				w.server.Update(func(s *sim.State) { clear(s.Fail) })
				w.lands(2)
				w.lands(0)
			})
		})
	}
}

func TestCheckNamesEachMissingGrantAndNoPassword(t *testing.T) {
	onEachStore(t, "cpu_utilization, job_history, query_store", func(w world) {
		w.server.Update(func(s *sim.State) {
			s.Fail[jobs] = &tdstest.Error{Number: 229, Message: "The SELECT permission was denied."}
			s.Password, s.Databases["vault"] = "ab;c}d=e", &sim.QueryStore{Closed: true}
		})
		w.Configure("servers: [{name: db1, url: %q, password_file: %q}]", w.server.URL(), w.Write("password", "ab;c}d=e\n"))
		stdout, stderr, code := w.Env.Run("check")
		output := strings.Join(strings.Fields(stdout+stderr), " ")
		if code != 1 || !strings.Contains(output, "dbo.sysjobhistory") || !strings.Contains(output, `"vault"`) || strings.Contains(output, cpu) || strings.Contains(output, "c}d") {
			w.Errorf("exit %d:\n%s%s", code, stdout, stderr)
		}
	})
}
