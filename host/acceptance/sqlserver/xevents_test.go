package sqlserver_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

const healthSession, blockingSession, attentionSession = "system_health", "tidemark_blocking", "tidemark_attention"

func writes(session string, events ...sim.Event) func(*sim.State) {
	return func(s *sim.State) { s.Write(session, events...) }
}

func (w world) withOptions(options string) {
	w.Configure("servers: [{name: db1, url: %q, collectors: [%s]}]\ncollectors: {%[2]s: {enabled: true, options: {%s}}}", w.server.URL(), w.collector, options)
	w.Restart()
}

func (w world) sent(tag string, want int) {
	w.Helper()
	if got := len(w.server.Requests(tag)); got != want {
		w.Fatalf("%s was sent %d times, want %d", tag, got, want)
	}
}

func TestDeadlocksLandOnceFromSystemHealthWhicheverTargetGivesThem(t *testing.T) {
	onEachStore(t, "deadlocks", func(w world) {
		w.at(afterNoon(1), func(s *sim.State) { s.Objects[77] = "ship" }, writes(healthSession,
			sim.Deadlock(noon, 60, "ALTER LOGIN a WITH PASSWORD = 'hunter2'"), sim.Deadlock(noon, 70, "Proc [Database Id = 5 Object Id = 77]")))
		w.lands(2)
		w.lands(0)
		w.at(afterNoon(2), writes(healthSession, sim.Deadlock(noon, 80, "in the same tick"), sim.Deadlock(afterNoon(-3), 90, "late")))
		w.Restart()
		w.lands(2)
		w.server.Update(func(s *sim.State) {
			s.Fail["xevent_file"], s.Objects = &tdstest.Error{Number: 25718, Message: "The log file name is invalid."}, nil
		})
		if run := w.TryCollect()[0]; run.RowsRead != 4 || run.RowsStored != 0 {
			w.Fatalf("from the ring buffer: got %+v, want 4 rows read and none stored", run)
		}
		w.Expect("SELECT victim_session_id, database_name, victim_procedure, victim_text, object_names FROM deadlocks WHERE victim_session_id < 80 ORDER BY 1",
			"60|app||ALTER LOGIN a WITH PASSWORD = ***|app.dbo.orders, app.dbo.stock", "70|app|app.dbo.ship|EXEC app.dbo.ship|app.dbo.orders, app.dbo.stock")
		w.Expect("SELECT count(*) FROM deadlocks WHERE graph_xml || processes LIKE '%hunter2%'", "0")
		w.sent("xevent_change", 0)
	})
}

func TestAnOldDeadlockDoesNotHoldTheFileBookmarkBack(t *testing.T) {
	onEachStore(t, "deadlocks", func(w world) {
		w.at(afterNoon(60), writes(healthSession, sim.Deadlock(noon, 60, "a")))
		for n := range 10 {
			w.server.Update(writes(healthSession, sim.Event{At: afterNoon(5 * n), Name: "sp_server_diagnostics_component_result"}))
		}
		w.lands(1)
		w.lands(0)
		if run := w.TryCollect()[0]; run.RowsRead != 0 || w.bound("xevent_file", "file_offset") != int64(9*512) {
			w.Fatalf("got %+v from the offset %v", run, w.bound("xevent_file", "file_offset"))
		}
		w.at(afterNoon(61), writes(healthSession, sim.Deadlock(afterNoon(61), 70, "b")))
		w.lands(1)
		w.lands(0)
		if w.bound("xevent_file", "file_offset") == nil {
			w.Fatal("a new deadlock cost a reading of all the files")
		}
		w.rewind("2026-06-10T15:59:00Z")
		if run := w.TryCollect()[0]; run.RowsRead != 2 || run.RowsStored != 0 {
			w.Fatalf("after a rewind: got %+v, want the deadlocks read and not stored", run)
		}
	})
}

func TestAttentionsAddUpThroughWrapsCutsDropsAndRestarts(t *testing.T) {
	onEachStore(t, "attention", func(w world) {
		minute := 0
		step := func(events int, change func(*sim.EventSession)) {
			minute++
			w.at(afterNoon(minute), func(s *sim.State) {
				for n := range events { // all in one tick
					s.Write(attentionSession, sim.Request(s.Now, "attention", int64(51+n), "SELECT 1"))
				}
				change(s.Sessions[attentionSession])
			})
		}
		step(3, func(s *sim.EventSession) { s.Events = append(s.Events, s.Events[0]) })
		w.lands(4)
		for range 3 {
			w.lands(0)
		}
		w.sent("xevent_target", 2) // a ring that stands still is read once more, from the new mark

		step(10, func(s *sim.EventSession) { s.Gone = 10 })
		w.ends(schemas.OK, false, "6 events left the session")
		w.lands(0)
		step(5, func(s *sim.EventSession) { s.Cut = 3 })
		w.ends(schemas.OK, false, "cut the ring buffer's XML short")
		step(0, func(s *sim.EventSession) { s.Cut, s.Gone, s.Dropped = 0, 17, 100 })
		w.lands(3)
		step(3, func(s *sim.EventSession) { *s = sim.EventSession{Starts: 9, Events: s.Events[19:], Gone: 1} })
		w.Restart()
		w.lands(3)
		w.lands(0)
		w.Expect("SELECT attention_count FROM attention_events WHERE event_time IS NULL ORDER BY 1", "1", "6", "101")
		w.Expect("SELECT CAST(sum(attention_count) AS bigint) FROM attention_events", fmt.Sprint(4+10+5+100+3))
	})
}

func TestBlockedProcessReportsShareAWaitAndNameItsTable(t *testing.T) {
	onEachStore(t, "blocked_process_report", func(w world) {
		w.at(noon, func(s *sim.State) {
			s.BlockedThreshold, s.Objects = 0, map[int64]string{7: "orders", 72057594214350848: "stock"}
		})
		w.ends(schemas.NotApplicable, false, "'blocked process threshold (s)', 5")

		key := "KEY: 5:72057594214350848 (1a39e6095155)"
		w.at(afterNoon(2), func(s *sim.State) { s.BlockedThreshold = 5 }, writes(blockingSession,
			sim.Blocked(afterNoon(1), noon, 61, key, "a"), sim.Blocked(afterNoon(1), noon, 62, "PAGE: 5:1:7 ", "b"), sim.Blocked(afterNoon(2), noon, 61, key, "a")))
		w.lands(3)
		w.at(afterNoon(3), writes(blockingSession, sim.Blocked(afterNoon(3), afterNoon(2), 61, key, "c")), func(s *sim.State) {
			s.Fail["xevent_object"] = &tdstest.Error{Number: 1222, Message: "Lock request time out period exceeded."}
		})
		w.ends(schemas.OK, false, "without its name")
		w.Expect("SELECT max(blocked_text), max(contended_object), count(*), max(wait_time_ms) FROM blocked_process_reports GROUP BY wait_id ORDER BY 1",
			"a|app.dbo.stock|2|120000", "b|app.dbo.orders|1|60000", "c||1|60000")
	})
}

func TestASessionIsCreatedAndDroppedOnlyWhereTheConfigAsks(t *testing.T) {
	const session = "tidemark_long_queries"
	onEachStore(t, "long_query_completions", func(w world) {
		w.at(noon, func(s *sim.State) { delete(s.Sessions, session) })
		w.withOptions("")
		w.ends(schemas.NotApplicable, false, "create_session: true")
		w.withOptions("create_session: true, session: the_dbas")
		w.ends(schemas.NotApplicable, false, "ALTER EVENT SESSION [the_dbas] ON SERVER STATE = START")
		w.sent("xevent_change", 0)

		w.withOptions("create_session: true")
		w.server.Update(func(s *sim.State) {
			s.Fail["xevent_change"] = &tdstest.Error{Number: 15247, Message: "User does not have permission."}
		})
		w.ends(schemas.Permission, true, "grant ALTER ANY EVENT SESSION")
		w.server.Update(func(s *sim.State) { clear(s.Fail) })
		w.lands(0)
		w.at(afterNoon(1), writes(session, sim.Request(noon, "rpc_completed", 51, "EXEC report"), sim.Request(noon, "rpc_completed", 52, "SELECT /* tidemark:clock */ 1")))
		w.lands(1)
		w.sent("xevent_change", 2)

		w.withOptions("create_session: true, drop_session: true")
		w.ends(schemas.NotApplicable, false, "is dropped")
		w.server.Update(func(s *sim.State) {
			if s.Sessions[session] != nil || s.Sessions[healthSession] == nil {
				w.Errorf("the sessions are %v", s.Sessions)
			}
		})
	})
}

func TestOnAzureEachDatabaseHasItsOwnSessionAndMark(t *testing.T) {
	onEachStore(t, "deadlocks", func(w world) {
		w.at(afterNoon(60), writes("tidemark_deadlocks", sim.Deadlock(afterNoon(59), 60, "a")), func(s *sim.State) {
			s.Azure, s.Databases["shop"], s.Sessions["shop/tidemark_deadlocks"] = true, &sim.QueryStore{}, nil
		})
		var outcomes []string
		for _, run := range w.TryCollect() {
			outcomes = append(outcomes, fmt.Sprint(run.Database, " ", run.Status))
		}
		if slices.Sort(outcomes); !slices.Equal(outcomes, []string{"app ok", "shop not_applicable"}) {
			w.Fatalf("got %q", outcomes)
		}
		w.server.Update(func(s *sim.State) {
			s.Sessions["shop/tidemark_deadlocks"] = &sim.EventSession{Events: []sim.Event{sim.Deadlock(noon, 70, "b")}}
		})
		w.lands(1)
		w.Expect("SELECT database_name, victim_text FROM deadlocks ORDER BY 1", "app|a", "shop|b")
	})
}

func TestSchemaObjectsKeepsEachVersionAndWhenItWasLastSeen(t *testing.T) {
	onEachStore(t, "schema_objects", func(w world) {
		w.at(noon, func(s *sim.State) {
			s.Tables = []sim.Table{{Name: "kept", Changed: noon, NoteLength: 10}, {Name: "widened", Changed: noon, NoteLength: 10}}
		})
		w.lands(2)
		w.at(noon.Add(time.Hour), func(s *sim.State) { s.Tables[1].NoteLength = 20 })
		w.Collect()
		definition := "COLUMN [id] int IDENTITY NOT NULL\nCOLUMN [note] nvarchar(%d) NULL\nINDEX [pk] ([id]) PRIMARY KEY CLUSTERED"
		w.Expect("SELECT object_name, last_seen_time, definition FROM schema_objects_with_text ORDER BY 1, 2",
			fmt.Sprintf("kept|2026-06-10T17:00:00Z|"+definition, 10),
			fmt.Sprintf("widened|2026-06-10T16:00:00Z|"+definition, 10), fmt.Sprintf("widened|2026-06-10T17:00:00Z|"+definition, 20))
	})
}

func TestColumnStatsWaitsForItsGrantAndFollowsUpdates(t *testing.T) {
	onEachStore(t, "column_stats", func(w world) {
		w.at(noon, func(s *sim.State) {
			s.Tables = []sim.Table{{Name: "orders", Changed: afterNoon(-600), Rows: 3, Secret: true}}
		})
		w.ends(schemas.Permission, false, "SELECT in this database")
		w.server.Update(func(s *sim.State) { s.Tables[0].Secret = false })
		w.lands(1)
		w.at(afterNoon(1), func(s *sim.State) { s.Tables[0].Changed, s.Tables[0].Rows = noon, 7 })
		w.lands(1)
		w.Expect("SELECT table_name, column_names, distinct_values FROM column_stats", "orders|id|7")
	})
}

func TestGrantsPrintsEachSessionsScriptAsOptional(t *testing.T) {
	onEachStore(t, "deadlocks", func(w world) {
		script := w.MustRun("grants", "--engine", "sqlserver")
		for _, session := range []string{"tidemark_deadlocks", blockingSession, attentionSession, "tidemark_long_queries"} {
			for _, scope := range []string{"SERVER", "DATABASE"} {
				if want := "\n--     CREATE EVENT SESSION " + session + " ON " + scope; !strings.Contains(script, want) {
					w.Errorf("no %q in\n%s", want, script)
				}
			}
		}
	})
}

// captured gives the published events in a folder as if they had happened at noon. A bare graph gets an event around it.
func captured(t *testing.T, folder string) (events []sim.Event) {
	paths, _ := filepath.Glob(filepath.Join(os.Getenv("TIDEMARK_SHARED"), "mssql", "samples", folder, "*"))
	if len(paths) == 0 {
		t.Skip("TIDEMARK_SHARED is not set")
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		event := sim.Event{At: noon, Name: "xml_deadlock_report", Fields: `<data name="xml_report"><value>` + string(content) + `</value></data>`}
		if parts := regexp.MustCompile(`(?s)^<event\s+name="(\w+)"[^>]*>(.*)</event>\s*$`).FindSubmatch(content); parts != nil {
			event.Name, event.Fields = string(parts[1]), string(parts[2])
		}
		events = append(events, event)
	}
	return events
}

func TestCapturedEventsFillTheirColumns(t *testing.T) {
	health, blocked, others := append(captured(t, "deadlock"), captured(t, "system-health")...), captured(t, "blocked-process"), captured(t, "xevents")
	onEachStore(t, "deadlocks, system_health_events, blocked_process_report, long_query_completions", func(w world) {
		w.Configure("servers: [{name: db1, url: %q, collectors: [%s]}]\ncollectors: {long_query_completions: {enabled: true}}", w.server.URL(), w.collector)
		w.at(afterNoon(1), writes(healthSession, health...), writes(blockingSession, blocked...), writes("tidemark_long_queries", others...))
		w.Collect()
		w.Expect("SELECT database_name, victim_count, process_count, victim_session_id FROM deadlocks ORDER BY lower(database_name)",
			"AdventureWorks2016CTP3|1|2|62", "master|1|2|62", "msdb|1|2|63", "Sandbox|1|2|60", "tempdb|9|10|55")
		w.Expect("SELECT error_number, severity, wait_type, wait_time_ms, component, state FROM system_health_events WHERE session_id >= 0 OR state = 'WARNING' ORDER BY event_type",
			"17810|20||||2", "||||QUERY_PROCESSING|WARNING", "||ASYNC_IO_COMPLETION|94818||")
		w.Expect("SELECT database_name, blocked_session_id, blocking_session_id, wait_time_ms, lock_mode, blocking_text FROM blocked_process_reports",
			"TXNDB|425|315|16912|IX|EXECUTE psx_NightlyTasks")
		w.Expect("SELECT database_name, login_name, duration_us, cpu_time_us, logical_reads, result FROM long_query_completions ORDER BY duration_us",
			`master|PROD\sqlmonitor|1070259|0|209|OK`, `BILLING|PROD\batchsvc|2768320|2047000|1153697|`)
	})
}
