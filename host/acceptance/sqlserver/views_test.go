package sqlserver_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
)

func TestFileLatencyIsStallOverOperations(t *testing.T) {
	file := func(id int, reads, stall int64) sim.Row {
		return sim.Row{"database_name": "app", "file_id": id, "reads": reads, "read_stall_ms": stall, "writes": 5}
	}
	onEachStore(t, "file_io_stats", func(w world) {
		w.reads(afterNoon(0), returning("file_io_stats", file(1, 1000, 1000), file(2, 1000, 1000)))
		w.reads(afterNoon(1), returning("file_io_stats", file(1, 1001, 1_500_001_000), file(2, 3, 3))) // the second was restored
		w.reads(afterNoon(2), returning("file_io_stats", file(1, 1004, 3_000_001_000), file(2, 5, 8)))
		w.Expect("SELECT file_id, reads, CAST(read_latency_ms * 10 AS bigint), write_latency_ms FROM sqlserver_file_latency ORDER BY 1", "1|4|7500000000|", "2|2|25|")
	})
}

func TestBlockingChainsNameTheirHeads(t *testing.T) {
	onEachStore(t, "dmv_blocking_snapshot", func(w world) {
		asleep := sim.Block(61, 55, 9000)
		asleep["blocking_status"] = "sleeping"
		w.reads(noon, func(s *sim.State) { s.Texts[1] = "UPDATE t" }, returning("dmv_blocking_snapshot",
			sim.Block(64, 63, 2000), sim.Block(63, 62, 100), sim.Block(62, 61, 5000), asleep, asleep, // 63's wait is too brief to store
			sim.Block(83, 82, 3000), sim.Block(82, 81, 3000), sim.Block(81, 82, 3000)))
		w.Expect("SELECT head_session_id, blocked_sessions, depth, longest_wait_ms, head_status, head_text FROM sqlserver_blocking_chains ORDER BY 1",
			"55|3|4|9000|sleeping|UPDATE t", "81|3|2|3000|running|UPDATE t")
		w.Expect("SELECT count(*), min(lock_mode) FROM dmv_blocking_snapshots", "6|X")
	})
}

func TestFailedJobsGiveTheStepThatFailed(t *testing.T) {
	onEachStore(t, "job_history", func(w world) {
		w.reads(afterNoon(30), func(s *sim.State) {
			s.Jobs = []sim.JobStep{
				{InstanceID: 1, Job: "load", StepID: 2, Start: afterNoon(1), Failed: true, Message: "disk full"},
				{InstanceID: 2, Job: "load", Start: afterNoon(0), Failed: true, Message: "The job failed."},
				{InstanceID: 3, Job: "load", StepID: 1, Start: afterNoon(10), Failed: true, Message: "tolerated"},
				{InstanceID: 4, Job: "load", Start: afterNoon(10), Message: "The job succeeded."},
				{InstanceID: 5, Job: "load", Start: afterNoon(20), Failed: true, Message: "no owner"},
			}
		})
		w.Expect("SELECT job_name, failed_step_id, message FROM sqlserver_failed_jobs ORDER BY run_datetime", "load|2|disk full", "load||no owner")
	})
}

func TestOverdueBackupsJudgeOnlyWhatTheServerShouldHaveDone(t *testing.T) {
	const day = 24 * time.Hour
	database := func(name string, differences sim.Row) sim.Row {
		r := sim.Row{
			"database_name": name, "state_desc": "ONLINE", "recovery_model": "FULL", "create_time": noon.Add(-100 * day), "last_full_backup_time": noon.Add(-day),
			"last_log_backup_time": noon, "last_good_checkdb_time": noon, "checkdb_never_run": false, "backups_are_managed": false, "is_copy": false,
		}
		maps.Copy(r, differences)
		return r
	}
	onEachStore(t, "database_protection", func(w world) {
		w.reads(noon, returning("database_protection", database("mended", sim.Row{"last_full_backup_time": nil})))
		w.reads(afterNoon(1), returning("database_protection", database("mended", nil),
			database("full", sim.Row{"last_full_backup_time": noon.Add(-8 * day)}),
			database("log", sim.Row{"last_log_backup_time": nil}),
			database("unchecked", sim.Row{"last_good_checkdb_time": nil, "checkdb_never_run": true}),
			database("unknown", sim.Row{"last_good_checkdb_time": nil, "checkdb_never_run": nil}),
			database("simple", sim.Row{"last_log_backup_time": nil, "recovery_model": "SIMPLE"}),
			database("new", sim.Row{"last_full_backup_time": nil, "create_time": noon}),
			database("managed", sim.Row{"last_full_backup_time": nil, "backups_are_managed": true}),
			database("standby", sim.Row{"last_full_backup_time": nil, "is_copy": true})))
		w.Expect("SELECT database_name, full_overdue, log_overdue, checkdb_overdue FROM sqlserver_overdue_backups ORDER BY 1",
			"full|true|false|false", "log|false|true|false", "unchecked|false|false|true")
	})
}

func TestConfigChangesCompareReadings(t *testing.T) {
	onEachStore(t, "server_config", func(w world) {
		for i, maxdop := range []int64{8, 8, 1} {
			w.reads(afterNoon(i), returning("server_config", sim.Option("maxdop", maxdop), sim.Option("memory", 2147483647)))
		}
		w.Expect("SELECT server, name, old_value, new_value, new_value_in_use FROM sqlserver_config_changes", "db1|maxdop|8|1|1")
	})
}

func TestADatabaseThatIsNotOnlineAffectsItsOwnStreamAndIsNamed(t *testing.T) {
	onEachStore(t, "database_size_stats", func(w world) {
		outcomes := func() string {
			var lines []string
			for _, run := range w.TryCollect() {
				cause, _, _ := strings.Cut(run.Message, ";")
				lines = append(lines, strings.TrimSpace(fmt.Sprint(run.Database, " ", run.Status, " ", cause)))
			}
			slices.Sort(lines)
			return strings.Join(lines, ", ")
		}
		w.at(noon, func(s *sim.State) {
			s.Databases["archive"], s.Databases["broken"] = &sim.QueryStore{State: "OFFLINE"}, &sim.QueryStore{State: "SUSPECT"}
		})
		const system = "master ok, msdb ok, tempdb ok"
		if got := outcomes(); got != "app ok, archive not_applicable the database is OFFLINE, broken unreachable the database is SUSPECT, "+system {
			w.Errorf("got %s", got)
		}
		w.at(afterNoon(1), func(s *sim.State) {
			s.Databases["app"].State, s.Databases["archive"].State, s.Databases["broken"].State = "RESTORING", "", ""
		})
		if got := outcomes(); got != "app not_applicable the database is RESTORING, archive ok, broken ok, "+system {
			w.Errorf("got %s", got)
		}
	})
}
