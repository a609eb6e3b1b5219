package sqlservertest

import (
	"fmt"
	"time"

	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

// TraceEvent is an event of the default trace: a data file that grew.
type TraceEvent struct {
	Sequence int64
	Start    time.Time
	Duration time.Duration
	Text     string
}

// TraceSet is the path that stands for all of the default trace's files.
const TraceSet = `C:\MSSQL\Log\log.trc`

func traceFile(i int) string { return fmt.Sprintf(`C:\MSSQL\Log\log_%d.trc`, i+1) }

func answerDefaultTrace(x exchange) error {
	x.result("path nvarchar", "start_time datetime")
	if len(x.Trace) > 0 {
		x.Row(traceFile(len(x.Trace)-1), datetime(x.Started, x.Zone))
	}
	return nil
}

func answerDefaultTraceEvents(x exchange) error {
	x.result("event_time datetime", "end_time datetime", "event_sequence bigint", "event_class int", "event_name nvarchar", "event_subclass int",
		"database_name nvarchar", "object_name nvarchar", "file_name nvarchar", "session_id int", "login_name nvarchar", "target_login_name nvarchar",
		"role_name nvarchar", "host_name nvarchar", "application_name nvarchar", "duration_us bigint", "integer_data int",
		"error_number int", "severity int", "text_data nvarchar")
	path := param[string](x, "path")
	opened := path == TraceSet
	for i, file := range x.Trace {
		if opened = opened || path == traceFile(i); !opened {
			continue
		}
		for _, e := range file {
			start, end := datetime(e.Start, x.Zone), datetime(e.Start.Add(e.Duration), x.Zone)
			if !start.Before(param[time.Time](x, "since")) || e.Sequence >= param[int64](x, "since_id") && !end.Before(param[time.Time](x, "sequence_start")) {
				x.Row(start, end, e.Sequence, 92, "Data File Auto Grow", nil, "app", nil, "app_data", 57, "app", nil,
					nil, "web1", "shop", e.Duration.Microseconds(), 8192, nil, nil, e.Text)
			}
		}
	}
	if !opened {
		return &tdstest.Error{Number: 567, Message: fmt.Sprintf("File '%s' either does not exist or is not a recognizable trace file.", path)}
	}
	return nil
}
