package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"encoding/xml"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

var (
	//go:embed system_health_targets.sql
	systemHealthTargetsSQL string
	//go:embed system_health_events.sql
	systemHealthEventsSQL string
)

var healthEventTypes = []string{
	"sp_server_diagnostics_component_result", "error_reported", "wait_info", "wait_info_external",
	"memory_broker_ring_buffer_recorded", "memory_node_oom_ring_buffer_recorded",
	"scheduler_monitor_system_health_ring_buffer_recorded", "scheduler_monitor_deadlock_ring_buffer_recorded",
	"scheduler_monitor_non_yielding_ring_buffer_recorded", "scheduler_monitor_non_yielding_iocp_ring_buffer_recorded",
	"scheduler_monitor_non_yielding_rm_ring_buffer_recorded", "scheduler_monitor_stalled_dispatcher_ring_buffer_recorded",
}

type healthEvent struct {
	EventTime  sql.Null[time.Time]
	EventType  string
	EventHash  string
	Occurrence int64 // counts events that agree to the letter
	EventXML   string
}

var systemHealthEvents = builtin[healthEvent]{
	Declaration: sdk.Declaration{
		Name: "system_health_events", Description: "Diagnostics, severe errors, long waits, and memory and scheduler events from the system_health session.",
		Kind: sdk.Events, Interval: 5 * time.Minute, Timeout: 2 * time.Minute, Key: []string{"event_type", "event_hash", "occurrence"},
		// The session holds events back for up to two minutes.
		Watermark: sdk.Watermark{Column: "event_time", Cacheable: true, Overlap: "5m", FirstRun: "24h"},
		Requires:  schemas.Requires{Grants: serverState, NotOn: notOnAzure},
	},
	statements: func(mssql.Detail) []sdk.Statement {
		return []sdk.Statement{mssql.Statement("system_health_targets", systemHealthTargetsSQL), mssql.Statement("system_health_events", systemHealthEventsSQL)}
	},
	try: func(ctx context.Context, s server) error {
		_, err := readTarget(ctx, s, "event_file")
		return err
	},
	collect: func(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[healthEvent]) error {
		return (&healthReader{server: s, run: run, rows: rows}).read(ctx)
	},
}

// readTarget gives the XML of one of the session's targets, or "" if no such target is running.
func readTarget(ctx context.Context, s server, name string) (data string, err error) {
	err = s.Query(ctx, systemHealthTargetsSQL, func(rows *mssql.Rows) error {
		target, err := mssql.One[struct{ TargetData string }](rows)
		data = target.TargetData
		return err
	}, sql.Named("target_name", name))
	return data, err
}

// bookmark is a buffer in the event files. Every event up to its end is before Since, so
// it serves any run that starts no earlier, and none after a rewind or a clock change.
type bookmark struct {
	FileName   string    `json:"file_name"`
	FileOffset int64     `json:"file_offset"`
	Since      time.Time `json:"since"`
}

type healthReader struct {
	server
	run  *sdk.Run
	rows *sdk.Rows[healthEvent]
	seen map[string]int64 // by hash, in this pass
}

// A file is named as in system_health_0_133801234567890000.xel.
var eventFilePattern = regexp.MustCompile(`_\d+_\d+\.xel$`)

func (r *healthReader) read(ctx context.Context) error {
	data, err := readTarget(ctx, r.server, "event_file")
	if err != nil {
		return err
	}
	var target struct {
		File struct {
			Name string `xml:"name,attr"`
		}
	}
	if xml.Unmarshal([]byte(data), &target) != nil || target.File.Name == "" {
		return r.readRing(ctx)
	}
	pattern, from := eventFilePattern.ReplaceAllString(target.File.Name, "*.xel"), loadState[bookmark](r.run)
	if r.run.Since.Before(from.Since) {
		from = bookmark{}
	}
	// A timeout or a lost connection is no reason to try another way.
	refused := func() bool {
		return mssql.Denial(err) != nil || mssql.ErrorNumber(err) != 0 && schemas.ClassOf(err) == sdk.Data
	}
	if err = r.readFiles(ctx, pattern, from); refused() && from.FileName != "" {
		err = r.readFiles(ctx, pattern, bookmark{}) // its file has been rolled away, or is another server's
	}
	if refused() {
		r.run.Warnf("the event files cannot be read, so the ring buffer was, which holds less: %v", err)
		return r.readRing(ctx)
	}
	return err
}

func (r *healthReader) readFiles(ctx context.Context, pattern string, from bookmark) error {
	type fileEvent struct {
		FileName, EventData string
		FileOffset          int64
	}
	r.seen = map[string]int64{}
	passed, reading, wanted := from, from, false
	err := r.Query(ctx, systemHealthEventsSQL, func(rows *mssql.Rows) error {
		return mssql.Each(rows, func(e fileEvent) error {
			if buffer := (bookmark{e.FileName, e.FileOffset, r.run.Since}); buffer != reading && !wanted {
				passed, reading = reading, buffer
			}
			dated, err := r.add(e.EventData)
			wanted = wanted || dated
			return err
		})
	}, sql.Named("pattern", pattern), sql.Named("since", mssql.DateTime2(r.run.Since.Truncate(time.Second))),
		sql.Named("file_name", sql.NullString{String: from.FileName, Valid: from.FileName != ""}),
		sql.Named("file_offset", sql.NullInt64{Int64: from.FileOffset, Valid: from.FileName != ""}),
		sql.Named("event_types", ","+strings.Join(healthEventTypes, ",")+","))
	if err != nil {
		return err
	}
	return saveState(r.run, passed)
}

func (r *healthReader) readRing(ctx context.Context) error {
	data, err := readTarget(ctx, r.server, "ring_buffer")
	if err != nil {
		return err
	}
	if data == "" {
		return sdk.Errorf(sdk.Data, "the system_health session is stopped or has no target that can be read; run: ALTER EVENT SESSION system_health ON SERVER STATE = START")
	}
	r.seen = map[string]int64{}
	_, err = r.add(data)
	return err
}

// add sends the wanted events of a document, and reports whether any has a stamp.
func (r *healthReader) add(document string) (dated bool, err error) {
	events, truncated, err := decodeEvents(document)
	if err != nil {
		r.run.Warnf("an event's XML is broken, and is stored as far as it can be read")
	}
	if truncated {
		r.run.Warnf("the server cut the ring buffer's XML short, so its newest events are late or lost; give system_health an event file that the login can read")
	}
	for _, e := range events {
		if !slices.Contains(healthEventTypes, e.name) {
			continue
		}
		if len(r.seen) > 1<<16 {
			clear(r.seen) // equal events lie close together
		}
		hash := e.hash()
		r.seen[hash]++
		if err := r.rows.Add(healthEvent{e.at, e.name, hash, r.seen[hash], e.xml}); err != nil {
			return false, err
		}
		dated = dated || e.at.Valid
	}
	return dated, nil
}
