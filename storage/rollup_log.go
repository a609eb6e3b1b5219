package storage

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// StretchesTable is the log's rollup, in which gaps are found. It has a row for each stretch of an hour in which a collector
// missed no run, with the runs that failed between its last success and the next stretch.
const StretchesTable = schemas.HostPrefix + "log" + schemas.HourlySuffix

var (
	theLog = &schemas.Declaration{Name: LogTable}
	// A stretch without a success is the failures with which an hour begins.
	stretches = &schemas.Declaration{Name: StretchesTable, Kind: schemas.Snapshot,
		Columns: columns("collector text", "last_success timestamptz", "failed_runs int64", "message text", "longest_pause_seconds int64")}
)

// NoStretchesSQL stands in for that table where no host has made it yet.
func NoStretchesSQL() string {
	return "SELECT " + joinEach(slices.Concat(sharedColumns, stretches.Columns), ", ", func(c schemas.Column) string {
		return "CAST(NULL AS " + SQLType(c.Type) + ") AS " + c.Name
	}) + " WHERE false"
}

// LongestPause is the most seconds between two good runs that are no gap. A run may start late without one being missed.
func LongestPause(interval time.Duration) int64 { return int64(math.Ceil(1.5*interval.Seconds())) + 2 }

const stretchesSQL = `WITH lines AS (
	SELECT server_id, collector, %[1]s AS hour, collection_time, status <> 'ok' AS failed, message,
		max(collection_time) FILTER (WHERE status = 'ok') OVER (PARTITION BY server_id, collector, %[1]s ORDER BY collection_time) AS success
	FROM collection_log WHERE %[2]s
), successes AS (
	SELECT server_id, collector, hour, success, min(collection_time) AS began, count(*) FILTER (WHERE failed) AS failed_runs, max(message) FILTER (WHERE failed) AS message
	FROM lines GROUP BY server_id, collector, hour, success
), pauses AS (
	SELECT *, date_part('epoch', success - lag(success) OVER same) AS pause_before, date_part('epoch', lead(success) OVER same - success) AS pause_after, %[3]s AS longest
	FROM successes WINDOW same AS (PARTITION BY server_id, collector, hour ORDER BY success NULLS FIRST)
), ends AS (
	SELECT *, max(began) FILTER (WHERE (pause_before <= longest) IS NOT TRUE) OVER (PARTITION BY server_id, collector, hour ORDER BY began) AS stretch
	FROM pauses WHERE (pause_before <= longest AND pause_after <= longest) IS NOT TRUE
)
SELECT server_id, stretch, collector, success, failed_runs, message, longest FROM ends WHERE (pause_after <= longest) IS NOT TRUE ORDER BY 1, 2`

// addStretches rolls the log up from the servers' places, in place of what the rollup had from there on.
// It drops their late marks before it reads, so a line that is committed meanwhile is either read or still marked.
func (c session) addStretches(ctx context.Context, s Slice, p places) error {
	last, former, err := c.census(ctx)
	if err == nil {
		err = c.execAll(ctx, []string{
			fmt.Sprintf("DELETE FROM %s WHERE table_name = %s AND %s", RollupsTable, nameLiteral(LogTable+lateSuffix), p.reachedSQL("rolled_until", s.Servers)),
			fmt.Sprintf("DELETE FROM %s WHERE %s", StretchesTable, p.unrolledSQL(s.Servers)),
		})
	}
	if err != nil {
		return err
	}
	longest := joinEach(slices.Concat(last, former), " ", func(d *schemas.Declaration) string {
		return fmt.Sprintf("WHEN %s THEN %d", nameLiteral(d.Name), LongestPause(d.Interval))
	})
	sql := fmt.Sprintf(stretchesSQL, hourSQL("collection_time"), s.where()+" AND "+p.unrolledSQL(s.Servers), "CAST(CASE collector WHEN '' THEN 0 "+longest+" END AS bigint)")
	b := rows.NewBatch(slices.Concat(sharedColumns, stretches.Columns))
	values, into := anyValues(len(b.Vectors))
	if err := c.scan(ctx, Statement{SQL: sql, Long: true}, into, func() error { return b.AppendRow(values...) }); err != nil || b.Len() == 0 {
		return err
	}
	return c.append(ctx, StretchesTable, Segment{Batch: b})
}

// lateSuffix makes of the log's name that of its late marks.
const lateSuffix = " late"

// markLate has an hour rolled up again if it gains a line, as after an outage of the store.
// Runs take no lock on the log, so they only ever add a mark, which holds the server's place back.
func (c session) markLate(ctx context.Context, records []Record) error {
	late := places{}
	for _, r := range records {
		if r.Run == nil || !c.mayBeRolledUp(r.Run.At) {
			continue
		}
		if hour, marked := late[r.Server]; !marked || r.Run.At.Before(hour) {
			late[r.Server] = r.Run.At.Truncate(time.Hour)
		}
	}
	if len(late) == 0 {
		return nil
	}
	return c.addPlaces(ctx, LogTable+lateSuffix, late)
}
