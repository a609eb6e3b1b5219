package sqlservertest

import (
	"maps"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas/rows"
)

// answers holds, by tag, what each statement returns.
var answers = map[string]func(exchange) error{
	"clock": func(x exchange) error {
		x.result("server_time datetimeoffset")
		x.Row(x.now())
		return nil
	},
	"probe": func(x exchange) error {
		x.result("version nvarchar", "edition nvarchar", "engine_edition int", "linux bit", "login nvarchar")
		if x.Azure {
			x.Row("12.0.2000.8", "SQL Azure", 5, false, x.request.Login.User)
		} else {
			x.Row(x.Version, "Enterprise Edition (64-bit)", 3, x.Linux, x.request.Login.User)
		}
		return nil
	},
	"databases": func(x exchange) error {
		x.result("name nvarchar")
		for _, name := range slices.Sorted(maps.Keys(x.Databases)) {
			x.Row(name)
		}
		return nil
	},
	"describe": func(x exchange) error {
		x.result("name nvarchar", "error_number int", "error_message nvarchar")
		x.Row(nil, 11500, "The simulation cannot describe a query.")
		return nil
	},
	"ticks":                 answerTicks,
	"ring_buffer":           answerRingBuffer,
	"zone_offsets":          answerZoneOffsets,
	"cpu_utilization_azure": answerAzureCPU,
	"job_history":           answerJobHistory,
	"default_trace":         answerDefaultTrace,
	"default_trace_events":  answerDefaultTraceEvents,
	"system_health_targets": answerHealthTargets,
	"system_health_events":  answerHealthEvents,
	"query_store_options":   answerQueryStoreOptions,
	"query_store":           answerQueryStore,
}

// datetime is what a datetime column holds for an instant: its wall clock, in 300ths of a second.
func datetime(t time.Time, zone *time.Location) time.Time {
	wall := rows.WallClock(t.In(zone))
	parts := (time.Duration(wall.Nanosecond())*300 + time.Second/2) / time.Second
	return wall.Truncate(time.Second).Add((parts * time.Second / 300).Round(100 * time.Nanosecond))
}
