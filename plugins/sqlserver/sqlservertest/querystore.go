package sqlservertest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// QueryStore is one database's.
type QueryStore struct {
	Off, Secondary bool
	// Closed keeps the login out of the database.
	Closed bool
	// State, if set, is one other than ONLINE, which also keeps every login out.
	State string
	Plans []PlanStats
}

// PlanStats is a plan's totals in the hour of its last execution.
type PlanStats struct {
	PlanID, Executions int64
	LastExecution      time.Time
	Text               string
}

func (q *QueryStore) state() string { return cmp.Or(q.State, "ONLINE") }

func (s *State) databaseNames() []string { return slices.Sorted(maps.Keys(s.Databases)) }

func answerQueryStorePlans(x exchange) error {
	texts, list := map[int64]string{}, x.wanted()
	for _, p := range x.queryStore().Plans {
		texts[p.PlanID] = p.Text
	}
	return x.table(len(list), func(i int) Row { return Row{"plan_id": list[i].N, "query_plan": planOf(texts[list[i].N])} })
}

func (x exchange) queryStore() *QueryStore {
	return cmp.Or(x.Databases[x.request.Login.Database], &QueryStore{Off: true})
}

func answerQueryStoreOptions(x exchange) error {
	x.result("actual_state int", "readonly_reason int")
	switch store := x.queryStore(); {
	case store.Off:
		x.Row(0, 0)
	case store.Secondary:
		x.Row(1, 8)
	default:
		x.Row(2, 0)
	}
	return nil
}

func answerQueryStore(x exchange) error {
	columns := []string{
		"query_id bigint", "plan_id bigint", "runtime_stats_interval_id bigint", "execution_type int", "replica_group_id bigint",
		"interval_start datetimeoffset", "interval_end datetimeoffset", "first_execution_time datetimeoffset", "last_execution_time datetimeoffset",
		"execution_count bigint", "avg_rows float", "max_dop bigint", "is_forced_plan bit", "force_failure_count bigint",
		"query_hash nvarchar", "query_plan_hash nvarchar", "query_text nvarchar",
	}
	var measures []any
	for _, name := range []string{"duration_us", "cpu_time_us", "logical_reads", "logical_writes", "physical_reads", "memory_pages"} {
		columns, measures = append(columns, "min_"+name+" bigint", "avg_"+name+" float", "max_"+name+" bigint"), append(measures, 1, 2.5, 4)
	}
	x.result(columns...)
	for _, p := range x.queryStore().Plans {
		if start := p.LastExecution.Truncate(time.Hour).UTC(); !p.LastExecution.Before(param[time.Time](x, "since")) {
			x.Row(append([]any{
				p.PlanID, p.PlanID, start.Unix() / 3600, 0, 1, start, start.Add(time.Hour), start, p.LastExecution.UTC(),
				p.Executions, 1.0, 1, false, 0, fmt.Sprintf("0x%016X", p.PlanID), fmt.Sprintf("0x%016X", p.PlanID<<8), p.Text,
			}, measures...)...)
		}
	}
	return nil
}
