package sqlservertest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas/rows"
)

// answers holds, by tag, what each statement returns. Any other gets [answerAnything].
var answers = map[string]func(exchange) error{
	"clock": func(x exchange) error {
		x.result("server_time datetimeoffset")
		x.Row(x.now())
		return nil
	},
	"probe": func(x exchange) error {
		x.result("version nvarchar", "edition nvarchar", "engine_edition int", "linux bit", "rds bit", "login nvarchar")
		switch login := x.request.Login.User; {
		case x.Azure:
			x.Row("12.0.2000.8", "SQL Azure", 5, false, false, login)
		case x.Managed:
			x.Row("12.0.2000.8", "SQL Azure", 8, false, false, login)
		default:
			x.Row(x.Version, "Enterprise Edition (64-bit)", 3, x.Linux, x.RDS, login)
		}
		return nil
	},
	"grants": func(x exchange) error {
		x.result("missing int")
		for _, test := range grantTestPattern.FindAllStringSubmatch(x.request.SQL, -1) {
			if slices.Contains(x.Lacks, strings.Replace(test[1], " PERFORMANCE", "", 1)) {
				position, err := strconv.Atoi(test[2])
				x.Row(position)
				return err
			}
		}
		x.Row(nil)
		return nil
	},
	"databases": func(x exchange) error {
		x.result("name nvarchar", "closed bit")
		for _, name := range x.databaseNames() {
			x.Row(name, x.Databases[name].State != "")
		}
		return nil
	},
	"closed": func(x exchange) error {
		x.result("state_desc nvarchar", "user_access_desc nvarchar")
		if database := x.Databases[param[string](x, "name")]; database != nil {
			x.Row(database.state(), "MULTI_USER")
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
	"query_store_options":   answerQueryStoreOptions,
	"query_store":           answerQueryStore,

	"query_store_plans":          answerQueryStorePlans,
	"started":                    answerStarted,
	"wait_stats":                 answerWaits,
	"file_io_stats":              answerFileIO,
	"memory_grant_stats":         answerMemoryGrants,
	"perfmon_stats":              answerPerfmon,
	"memory_stats":               answerMemory,
	"tempdb_stats":               answerTempdb,
	"database_size_stats":        answerSizes,
	"database_states":            answerStates,
	"database_protection":        answerProtection,
	"ag_database_replica_states": answerReplicas,
	"server_properties":          answerProperties,
	"server_config":              answerConfig,
	"query_stats":                answerQueryStats,
	"procedure_stats":            answerProcedureStats,
	"texts":                      answerTexts,
	"query_snapshots":            answerRequests,
	"dmv_blocking_snapshot":      answerBlocking,

	"xevent_session":            answerEventSession,
	"xevent_target":             answerEventTarget,
	"xevent_file":               answerEventFile,
	"xevent_change":             answerEventChange,
	"xevent_page":               answerEventPage,
	"xevent_object":             answerEventObject,
	"blocked_process_threshold": answerBlockedThreshold,
	"schema_objects":            answerSchemaObjects,
	"column_stats":              answerColumnStats,
	"column_stats_density":      answerDensity,
}

// hardened lists the statements with a hand-written result that [State.Hard] adds rows to.
var hardened = []string{"job_history", "default_trace_events", "query_store", "cpu_utilization_azure"}

var grantTestPattern = regexp.MustCompile(`N'([A-Z ]+)'\) = 0 THEN (\d+)`)

// datetime is what a datetime column holds for an instant: its wall clock, in 300ths of a second.
func datetime(t time.Time, zone *time.Location) time.Time {
	wall := rows.WallClock(t.In(zone))
	parts := (time.Duration(wall.Nanosecond())*300 + time.Second/2) / time.Second
	return wall.Truncate(time.Second).Add((parts * time.Second / 300).Round(100 * time.Nanosecond))
}
