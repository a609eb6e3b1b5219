package sqlservertest

import (
	"math"
	"slices"
	"strings"
	"time"
)

// level is a value around typical that drifts over a quarter of an hour. Each phase has a wave of its own.
func (s *State) level(typical float64, phase int) int64 {
	return int64(typical * (1 + 0.5*math.Cos(s.uptime()/wave+float64(phase))))
}

// total is the sum of a level for each second since the server started, so it only rises.
func (s *State) total(perSecond float64, phase int) int64 {
	t := s.uptime()
	return int64(perSecond * (t + 0.5*wave*(math.Sin(t/wave+float64(phase))-math.Sin(float64(phase)))))
}

const wave = 150.0 // seconds to a radian

func (s *State) uptime() float64 { return max(s.now().Sub(s.Started).Seconds(), 0) }

func answerStarted(x exchange) error {
	x.result("start_time datetime")
	if strings.Contains(x.request.SQL, "sqlserver_start_time") {
		x.Row(datetime(x.Started, x.Zone))
	} else {
		x.Row(nil)
	}
	return nil
}

func answerWaits(x exchange) error {
	names := []string{
		"LAZYWRITER_SLEEP", "PAGEIOLATCH_SH", "CXPACKET", "LCK_M_X", "WRITELOG", "SOS_SCHEDULER_YIELD", "ASYNC_NETWORK_IO", "PAGELATCH_EX", "LCK_M_S",
	}
	return x.table(len(names), func(i int) Row {
		ms := 1000 / float64(i+1)
		return Row{"wait_type": names[i], "waiting_tasks_count": x.total(ms/8, i), "wait_time_ms": x.total(ms, i), "signal_wait_time_ms": x.total(ms/20, i)}
	})
}

// file gives the names of one of a database's two files.
func file(database string, id int) Row {
	kind, suffix := "ROWS", ".mdf"
	if id == 2 {
		kind, suffix = "LOG", "_log.ldf"
	}
	return Row{"file_id": id, "file_name": database + suffix[:len(suffix)-4], "file_type": kind, "physical_name": `D:\Data\` + database + suffix}
}

func answerFileIO(x exchange) error {
	databases := append(x.databaseNames(), "tempdb")
	if x.Azure {
		databases = []string{x.request.Login.Database}
	}
	return x.table(2*len(databases), func(i int) Row {
		r, reads, writes := file(databases[i/2], 1+i%2), float64(200-195*(i%2)), float64(40+60*(i%2))
		r["database_name"], r["size_bytes"], r["read_queued_ms"], r["write_queued_ms"] = databases[i/2], int64(8<<30), 0, 0
		r["reads"], r["read_bytes"], r["read_stall_ms"] = x.total(reads, i), x.total(reads*65536, i), x.total(reads*6, i+1)
		r["writes"], r["write_bytes"], r["write_stall_ms"] = x.total(writes, i), x.total(writes*16384, i), x.total(writes*2, i+1)
		return r
	})
}

func answerMemoryGrants(x exchange) error {
	return x.table(2, func(i int) Row {
		granted := x.level(2e6, i)
		return Row{
			"pool_id": 2, "resource_semaphore_id": i, "target_memory_kb": 24_000_000, "total_memory_kb": 24_000_000,
			"available_memory_kb": 24_000_000 - granted, "granted_memory_kb": granted, "used_memory_kb": granted / 3,
			"grantee_count": x.level(6, i), "waiter_count": 0, "timeout_error_count": 0, "forced_grant_count": 0,
		}
	})
}

// PerfCounter is a row of sys.dm_os_performance_counters, padded as the server pads it.
func PerfCounter(object, counter, instance string, value int64, counterType int) Row {
	pad := func(s string) string { return s + strings.Repeat(" ", max(128-len(s), 0)) }
	return Row{"object_name": pad(object), "counter_name": pad(counter), "instance_name": pad(instance), "cntr_value": value, "cntr_type": counterType}
}

func answerPerfmon(x exchange) error {
	const level, rate, ratio, average, base = 65792, 272696576, 537003264, 1073874176, 1073939712
	wanted := param[string](x, "counters")
	return x.rows(slices.DeleteFunc([]Row{
		PerfCounter("SQLServer:SQL Statistics", "Batch Requests/sec", "", x.total(900, 0), rate),
		PerfCounter("SQLServer:SQL Statistics", "SQL Compilations/sec", "", x.total(40, 1), rate),
		PerfCounter("SQLServer:Databases", "Transactions/sec", "_Total", x.total(350, 0), rate),
		PerfCounter("SQLServer:General Statistics", "User Connections", "", x.level(120, 0), level),
		PerfCounter("SQLServer:Buffer Manager", "Page life expectancy", "", x.level(4000, 3), level),
		PerfCounter("SQLServer:Buffer Manager", "Page reads/sec", "", x.total(1600, 0), rate),
		PerfCounter("SQLServer:Buffer Manager", "Buffer cache hit ratio", "", 9900+x.level(50, 3), ratio),
		PerfCounter("SQLServer:Buffer Manager", "Buffer cache hit ratio base", "", 10_000, base),
		PerfCounter("SQLServer:Locks", "Average Wait Time (ms)", "_Total", x.total(250, 3), average),
		PerfCounter("SQLServer:Locks", "Average Wait Time Base", "_Total", x.total(30, 3), base),
	}, func(r Row) bool {
		return r["cntr_type"] != base && !strings.Contains(wanted, "|"+strings.TrimSpace(r["counter_name"].(string))+"|")
	})...)
}

func answerMemory(x exchange) error {
	return x.rows(Row{
		"total_physical_kb": 64 << 20, "available_physical_kb": x.level(6<<20, 0), "system_memory_state": "Available physical memory is high",
		"target_server_kb": 54 << 20, "total_server_kb": 52 << 20, "buffer_pool_kb": 40<<20 + x.level(2<<20, 1), "plan_cache_kb": x.level(2<<20, 2),
		"page_life_expectancy_s": x.level(4000, 3), "memory_grants_pending": 0, "max_workers": 576, "current_workers": x.level(110, 0),
	})
}

func answerTempdb(x exchange) error {
	const size = 8 << 20
	user, internal, versions := x.level(9e5, 0), x.level(6e5, 1), x.level(2e5, 2)
	used := user + internal + versions
	return x.rows(Row{
		"user_objects_kb": user, "internal_objects_kb": internal, "version_store_kb": versions, "free_kb": size - used, "size_kb": size,
		"ceiling_kb": size, "used_percent": 100 * float64(used) / size, "can_grow_unlimited": false, "top_session_id": 61, "top_session_kb": internal / 2,
	})
}

func answerSizes(x exchange) error {
	return x.table(2, func(i int) Row {
		r := file(x.request.Login.Database, i+1)
		r["size_bytes"], r["used_bytes"], r["growth_bytes"], r["is_percent_growth"] = int64(8<<30), x.level(4<<30, i), 64<<20, false
		r["volume_mount_point"], r["volume_total_bytes"], r["volume_free_bytes"] = `D:\`, int64(500<<30), int64(180<<30)
		return r
	})
}

func answerStates(x exchange) error {
	names := x.databaseNames()
	return x.table(len(names), func(i int) Row {
		return Row{
			"database_name": names[i], "database_id": 5 + i, "state_desc": x.Databases[names[i]].state(), "user_access_desc": "MULTI_USER",
			"is_read_only": false, "is_in_standby": false, "log_reuse_wait_desc": "NOTHING",
		}
	})
}

func answerProtection(x exchange) error {
	names, now := x.databaseNames(), x.now()
	return x.table(len(names), func(i int) Row {
		return Row{
			"database_name": names[i], "state_desc": x.Databases[names[i]].state(), "recovery_model": "FULL", "create_time": now.AddDate(-1, 0, 0).Truncate(24 * time.Hour),
			"last_full_backup_time": now.Truncate(24 * time.Hour), "last_log_backup_time": now.Truncate(15 * time.Minute),
			"last_good_checkdb_time": now.Truncate(7 * 24 * time.Hour), "checkdb_never_run": false,
			"backups_are_managed": x.Azure || x.Managed || x.RDS, "is_replica": false, "is_copy": false,
		}
	})
}

func answerReplicas(x exchange) error {
	const group = "6f1c2a90-3b7d-4e55-9a01-00000000000"
	return x.table(2, func(i int) Row {
		r := Row{
			"group_id": group + "0", "ag_name": "ag1", "replica_id": group + "12"[i:i+1], "replica_server_name": "SQL" + "12"[i:i+1], "database_name": "app",
			"is_local": i == 0, "is_primary_replica": i == 0, "availability_mode_desc": "SYNCHRONOUS_COMMIT", "synchronization_state_desc": "SYNCHRONIZED",
			"synchronization_health_desc": "HEALTHY", "is_suspended": false, "last_commit_time": datetime(x.now(), x.Zone),
			"last_hardened_lsn": "1234000000567800001", "last_commit_lsn": "1234000000567700004",
		}
		if i > 0 {
			r["log_send_queue_kb"], r["log_send_rate_kb"], r["redo_queue_kb"], r["redo_rate_kb"], r["secondary_lag_seconds"] = 0, 9000, x.level(300, 0), 20_000, 0
		}
		return r
	})
}

func answerProperties(x exchange) error {
	return x.rows(Row{
		"server_name": "SQL1", "machine_name": "SQL1", "product_version": x.Version, "product_level": "RTM", "edition": "Enterprise Edition (64-bit)",
		"engine_edition": 3, "collation_name": "SQL_Latin1_General_CP1_CI_AS", "is_clustered": false, "is_hadr_enabled": true, "cpu_count": 8, "scheduler_count": 8,
		"physical_memory_kb": 64 << 20, "virtual_machine_type": "HYPERVISOR", "start_time": datetime(x.Started, x.Zone), "utc_offset_minutes": offsetMinutes(x.now()),
	})
}

// Option is a row of sys.configurations whose value is in force.
func Option(name string, value int64) Row {
	return Row{"name": name, "value": value, "value_in_use": value, "is_dynamic": true, "is_advanced": true}
}

func answerConfig(x exchange) error {
	return x.rows(Option("cost threshold for parallelism", 50), Option("max degree of parallelism", 8), Option("max server memory (MB)", 55_296))
}
