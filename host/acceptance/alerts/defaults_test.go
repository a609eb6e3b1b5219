package alerts_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/alert/rule"
	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas"
)

type (
	// ago stands for the time that long before each run.
	ago time.Duration
	// rises stands for a counter that rises by so much with each run, from far above any threshold.
	rises int64
)

// story is the rows that nearly make a rule fire, those that do, and the alert that is then logged.
type story struct {
	calm, bad []row
	want      string
}

// changing is a story of one row.
func changing(calm, changes row, want string) story {
	return story{[]row{calm}, []row{calm.with(changes)}, want}
}

const gb = 1 << 30

var (
	now        = ago(0)
	latch      = row{"blocked_session_id": 51, "blocking_session_id": 52, "head_session_id": 52, "wait_type": "PAGELATCH_EX", "wait_time_ms": 59_000}
	pgBlock    = row{"blocked_pid": 1, "blocking_pid": 2, "blocking_is_head": true, "wait_seconds": 59}
	file       = row{"database_name": "app", "file_id": 1, "file_name": "data", "size_bytes": gb, "volume_mount_point": "D:", "volume_total_bytes": 20 * gb, "volume_free_bytes": 6 * gb}
	replica    = row{"group_name": "ag", "replica_server_name": "b", "is_local": true, "role_desc": "PRIMARY", "connected_state_desc": "CONNECTED"}
	agDatabase = row{"ag_name": "ag", "replica_server_name": "b", "database_name": "app", "is_primary_replica": false, "is_suspended": false, "secondary_lag_seconds": 299}
	outcome    = row{"instance_id": rises(1), "job_id": "j", "job_name": "load", "step_id": 0, "run_status": 1, "run_datetime": ago(5 * time.Hour), "run_duration_seconds": 1}
	ages       = row{"database_name": "app", "xid_age": 150, "xid_freeze_max_age": 200, "xid_percent": 49, "mxid_age": 1, "mxid_freeze_max_age": 400, "mxid_percent": 0}
	deadlock   = row{"deadlock_time": now, "graph_hash": 1}
	database   = row{"database_name": "app", "state_desc": "ONLINE"}
	shipped    = row{"database_name": "copy", "state_desc": "RESTORING"}
	statement  = row{"session_id": 51, "request_id": 0, "program_name": "report", "command": "SELECT", "elapsed_ms": 29 * 60_000}
	session    = row{"pid": 1, "backend_type": "client backend", "application_name": "report", "query_seconds": 29 * 60}
)

// stories are by rule. A word after its name tells several apart.
var stories = map[string]story{
	"high_cpu": changing(row{"sample_time": now, "sample_time_utc": now, "sqlserver_cpu_utilization": 70, "other_process_cpu_utilization": 9},
		row{"other_process_cpu_utilization": 10}, "warning|"),
	"pg_high_cpu":           changing(row{"sample_time": now, "cpu_percent": 100, "serverless_capacity": 2, "serverless_max_capacity": 8}, row{"serverless_capacity": 8}, "critical|"),
	"blocking":              changing(latch, row{"wait_type": "LCK_M_X"}, "warning|"),
	"pg_blocking":           {nil, []row{pgBlock}, "warning|"},
	"blocking_wait_time":    {[]row{latch, latch.with(row{"blocked_ecid": 1})}, []row{latch, latch.with(row{"blocked_session_id": 53})}, "warning|"},
	"pg_blocking_wait_time": changing(pgBlock, row{"wait_seconds": 180}, "critical|"),
	"deadlocks":             {[]row{deadlock.with(row{"deadlock_time": ago(61 * time.Minute)})}, []row{deadlock}, "warning|"},
	"pg_deadlocks":          changing(row{"datid": 1, "deadlocks": rises(0), "xact_commit": rises(1)}, row{"deadlocks": rises(5)}, "critical|"),
	"poison_wait":           changing(row{"wait_type": "THREADPOOL", "wait_time_ms": rises(50_000)}, row{"wait_time_ms": rises(200_000)}, "warning|THREADPOOL"),
	"pg_poison_wait":        changing(row{"wait_type": "IPC", "wait_event": "BtreePage", "wait_time_ms": rises(50_000)}, row{"wait_time_ms": rises(6_000_000)}, "critical|BtreePage"),
	"long_running_query": {[]row{statement, statement.with(row{"session_id": 52, "command": "BACKUP DATABASE", "elapsed_ms": 9_000_000})},
		[]row{statement.with(row{"elapsed_ms": 30 * 60_000})}, "warning|report"},
	"pg_long_running_query": {[]row{session, session.with(row{"pid": 2, "backend_type": "autovacuum worker", "query_seconds": 9000})},
		[]row{session.with(row{"query_seconds": 30 * 60})}, "warning|report"},
	"runnable_queue":            changing(row{"scheduler_count": 4, "runnable_tasks_count": 31}, row{"runnable_tasks_count": 40}, "warning|"),
	"client_timeouts":           changing(row{"event_time": now, "attention_count": 9}, row{"attention_count": 20}, "warning|"),
	"tempdb_space":              changing(row{"used_percent": 79}, row{"used_percent": 80}, "warning|"),
	"volume_free_space in GB":   changing(file, row{"volume_free_bytes": 5 * gb}, "warning|D:"),
	"volume_free_space share":   changing(file, row{"volume_total_bytes": 200 * gb}, "critical|D:"),
	"file_growth by the hour":   changing(file, row{"size_bytes": 11 * gb}, "warning|app.data"),
	"file_growth of its volume": changing(file.with(row{"size_bytes": 11 * gb}), row{"size_bytes": 12 * gb}, "warning|app.data"),
	"version_store": changing(row{"database_name": "app", "persistent_version_store_size_kb": 1<<20 - 1, "data_size_kb": 2 << 20},
		row{"persistent_version_store_size_kb": 1 << 20}, "warning|app"),
	"long_running_job": changing(row{"job_id": "j", "job_name": "load", "duration_seconds": 299, "avg_duration_seconds": 100}, row{"duration_seconds": 300}, "warning|load"),
	"failed_job": {[]row{outcome, outcome.with(row{"job_id": "old", "run_status": 0, "run_datetime": ago(48 * time.Hour)}), outcome.with(row{"step_id": 1, "run_status": 0})},
		[]row{outcome.with(row{"run_status": 0})}, "warning|load"},
	"database_state offline": {[]row{database, shipped}, []row{database.with(row{"state_desc": "OFFLINE"}), shipped}, "warning|app"},
	"database_state damaged": changing(database, row{"state_desc": "SUSPECT"}, "critical|app"),
	"ag_failover":            changing(replica, row{"role_desc": "SECONDARY"}, "warning|ag"),
	"ag_disconnected":        changing(replica, row{"connected_state_desc": "DISCONNECTED"}, "critical|ag/b"),
	"ag_suspended":           changing(agDatabase, row{"is_suspended": true}, "warning|ag/b"),
	"ag_lag":                 changing(agDatabase, row{"secondary_lag_seconds": 300}, "warning|ag/b"),
	"identity_capacity":      changing(row{"database_name": "app", "schema_name": "dbo", "table_name": "t", "column_name": "id", "percent_used": 69}, row{"percent_used": 90}, "critical|app.dbo.t.id"),
	"pg_wraparound share":    changing(ages.with(row{"xid_age": 150}), row{"xid_percent": 50}, "warning|XID"),
	"pg_wraparound doubled":  changing(ages, row{"mxid_age": 800}, "critical|MultiXact"),
	"pg_vacuum_horizon":      changing(row{"holder_kind": "backend", "holder": "7", "xmin_age": 49_999_999}, row{"xmin_age": 50_000_000}, "warning|backend"),
	"pg_slot_retention size": changing(row{"slot_name": "s", "wal_status": "extended", "retained_bytes": 9 * gb}, row{"retained_bytes": 10 * gb}, "warning|s"),
	"pg_slot_retention lost": changing(row{"slot_name": "s", "wal_status": "reserved", "retained_bytes": 0}, row{"wal_status": "lost", "retained_bytes": nil}, "critical|s"),
	"server_unreachable":     {nil, []row{down}, "critical|"},
}

var down = row{"error": schemas.Errorf(schemas.Unreachable, "connection refused")}

// stage gives each story a server of its name that runs just its rule and that rule's collector.
func (w *world) stage(names ...string) {
	servers, overrides := "", ""
	for _, r := range rule.Defaults() {
		enabled := ""
		for _, name := range names {
			if strings.Fields(name)[0] != r.Name {
				continue
			}
			url, collector := "sqlserver://127.0.0.1:1", r.Collector
			if strings.HasPrefix(r.Name, "pg_") {
				url = unusedPG
			} else if collector == "" {
				collector = "database_states"
			}
			servers += fmt.Sprintf("  - {name: %q, url: %q, collectors: [%s]}\n", name, url, collector)
			enabled += fmt.Sprintf("%q: {enabled: true}, ", name)
		}
		overrides += fmt.Sprintf("    %s: {enabled: false, servers: {%s}}\n", r.Name, enabled)
	}
	w.Configure("servers:\n%scollectors: {attention: {enabled: true}, identity_capacity: {enabled: true}}\nalerts:\n  rules:\n%s", servers, overrides)
}

// play gives servers their rows for some runs, a minute apart.
func (w *world) play(runs int, script map[string][]row) {
	w.Helper()
	for range runs {
		for server, rows := range script {
			last := w.script[server]
			w.script[server] = nil
			for _, r := range rows {
				r = maps.Clone(r)
				for column, value := range r {
					switch value := value.(type) {
					case ago:
						r[column] = w.now.Add(time.Minute - time.Duration(value))
					case rises:
						if r[column] = int64(9_000_000 + value); len(last) > 0 {
							r[column] = last[0][column].(int64) + int64(value)
						}
					}
				}
				w.script[server] = append(w.script[server], r)
			}
		}
		w.tick(time.Minute)
	}
	if broken := w.alerts().Broken; len(broken) > 0 {
		w.Fatal(broken)
	}
}

func TestEveryDefaultRuleFiresAndResolves(t *testing.T) {
	names := slices.Sorted(maps.Keys(stories))
	for _, r := range rule.Defaults() {
		if r.Name != "collection_stopped" && !slices.ContainsFunc(names, func(name string) bool { return strings.Fields(name)[0] == r.Name }) {
			t.Errorf("the rule %s has no story", r.Name)
		}
	}
	calm, bad := map[string][]row{}, map[string][]row{}
	for name, s := range stories {
		calm[name], bad[name] = s.calm, s.bad
	}
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		w := newWorld(t, e)
		logged := func(event string) {
			t.Helper()
			got := w.Rows("SELECT name, severity, subject FROM tidemark_alert_history JOIN servers USING (server_id) WHERE event = '" + event + "'")
			for _, name := range names {
				if want := name + "|" + stories[name].want; !slices.Contains(got, want) {
					t.Errorf("%s has no %s event", want, event)
				}
			}
			if len(got) != len(names) {
				t.Errorf("got the %s events %q", event, got)
			}
		}
		w.stage(names...)
		w.play(3, calm)
		w.Expect("SELECT rule, detail FROM tidemark_alerts")
		w.play(3, bad)
		logged("firing")
		w.Expect("SELECT rule FROM tidemark_alert_history WHERE event = 'resolved'")
		w.now = w.now.Add(2 * time.Hour)
		w.play(3, calm)
		w.Expect("SELECT rule FROM tidemark_alerts")
		w.Expect("SELECT count(*) FROM tidemark_alert_history WHERE event = 'resolved'", fmt.Sprint(len(names)))
	})
}

// alone runs one default rule on a server of its name. Is fails the test unless that alert's state and severity are as given.
func alone(t *testing.T, name string, test func(w *world, play func(runs int, rows ...row), is func(want ...string))) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		w := newWorld(t, e)
		w.stage(name)
		test(w, func(runs int, rows ...row) { w.Helper(); w.play(runs, map[string][]row{name: rows}) },
			func(want ...string) { w.Helper(); w.Expect("SELECT state, severity FROM tidemark_alerts", want...) })
	})
}

func TestCollectionStoppedFiresAndResolvesButLeavesOutagesAlone(t *testing.T) {
	alone(t, "collection_stopped", func(w *world, play func(int, ...row), is func(...string)) {
		play(1)
		w.now = w.now.Add(26 * time.Minute)
		play(3, denied)
		is()
		play(3, down)
		is()
		play(2, denied)
		is("firing|warning")
		play(1, down)
		is("firing|warning")
		play(1)
		is()
	})
}

func TestOneUnreachableCollectorIsNoOutage(t *testing.T) {
	hosttest.EachStoreAtOnce(t, func(t *testing.T, e *hosttest.Env) {
		w := newWorld(t, e)
		e.Configure("servers: [{name: db1, url: %q, collectors: [pg_blocking, pg_session_states, pg_database_size_stats]}]", unusedPG)
		w.play(2, map[string][]row{"db1": {down.with(row{"collector": "pg_blocking"})}})
		w.happened()
		w.play(2, map[string][]row{"db1": {down.with(row{"collector": "pg_blocking"}), down.with(row{"collector": "pg_session_states"})}})
		w.happened("firing critical")
		w.restart()
		w.pass()
		w.play(1, map[string][]row{"db1": {down}})
		w.happened()
		w.play(1, map[string][]row{"db1": nil})
		w.happened("resolved critical")
	})
}

func TestLagDoesNotResolveWhileSuspended(t *testing.T) {
	alone(t, "ag_lag", func(_ *world, play func(int, ...row), is func(...string)) {
		play(1, agDatabase.with(row{"secondary_lag_seconds": 900}))
		play(2, agDatabase.with(row{"secondary_lag_seconds": 0, "is_suspended": true}), agDatabase.with(row{"database_name": "other"}))
		is("firing|warning")
	})
}

func TestAnOfflineDatabaseStaysAnAlertPastTheWindow(t *testing.T) {
	alone(t, "database_state", func(w *world, play func(int, ...row), is func(...string)) {
		play(1, database)
		play(1, database.with(row{"state_desc": "OFFLINE"}))
		w.now = w.now.Add(2 * time.Hour)
		play(1, database.with(row{"state_desc": "OFFLINE"}))
		is("firing|warning")
	})
}

func TestWraparoundMindsAnAgeThatStaysPastTheFreezeAge(t *testing.T) {
	alone(t, "pg_wraparound", func(w *world, play func(int, ...row), is func(...string)) {
		play(1, ages)
		play(2, ages.with(row{"xid_age": 210}))
		is()
		w.now = w.now.Add(58 * time.Minute)
		play(1, ages.with(row{"xid_age": 220}))
		is("firing|warning")
	})
}

func TestPoisonWaitClearsOnlyOnAnObservedWindow(t *testing.T) {
	alone(t, "poison_wait", func(w *world, play func(int, ...row), is func(...string)) {
		play(2, row{"wait_type": "THREADPOOL", "wait_time_ms": rises(700_000)})
		is("firing|warning")
		w.now = w.now.Add(time.Hour)
		play(1, row{"wait_type": "CXPACKET", "wait_time_ms": rises(0)})
		is("firing|warning")
		play(1, row{"wait_type": "CXPACKET", "wait_time_ms": rises(1)})
		is()
	})
}

func TestClientTimeoutsAllowForWhatIsUsual(t *testing.T) {
	alone(t, "client_timeouts", func(w *world, play func(int, ...row), is func(...string)) {
		var usual []row
		for minute := range 11 {
			usual = append(usual, row{"event_time": ago(time.Duration(5+minute) * time.Minute), "attention_count": 30})
		}
		play(1)
		w.now = w.now.Add(time.Hour)
		play(1, usual...)
		w.now = w.now.Add(48 * time.Hour)
		play(3, row{"event_time": now, "attention_count": 89})
		is()
		play(3, row{"event_time": now, "attention_count": 90})
		is("firing|warning")
	})
}
