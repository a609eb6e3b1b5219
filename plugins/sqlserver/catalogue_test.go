package sqlserver

import (
	"slices"
	"strings"
	"testing"
)

func TestTheBundleHasItsFiftyTwoCollectors(t *testing.T) {
	want := strings.Fields(`
		ag_database_replica_states ag_replica_states agent_alerts agent_status attention blocked_process_report column_stats
		cpu_scheduler_stats cpu_utilization database_config database_protection database_scoped_config database_size_stats
		database_states deadlocks default_trace_events dmv_blocking_snapshot file_io_stats identity_capacity index_object_stats
		job_history latch_stats long_query_completions memory_clerks memory_grant_stats memory_pressure_events memory_stats
		object_dependencies object_inventory perfmon_stats plan_cache_stats plan_correction procedure_stats pvs_stats
		query_snapshots query_stats query_store query_store_forced_plans query_store_health query_store_hints running_jobs
		schema_objects server_config server_properties session_stats session_summary_stats spinlock_stats system_health_events
		tempdb_stats trace_flags wait_stats waiting_tasks`)
	var got, disabled []string
	for _, c := range Collectors() {
		if got = append(got, c.Name); c.Disabled {
			disabled = append(disabled, c.Name)
		}
	}
	if slices.Sort(got); len(got) != 52 || !slices.Equal(got, want) {
		t.Errorf("got %d: %s", len(got), got)
	}
	if !slices.Equal(disabled, []string{"long_query_completions"}) {
		t.Errorf("off by default: %s", disabled)
	}
}
