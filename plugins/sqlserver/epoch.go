package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"time"

	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed started.sql
var startedSQL string

// wallClock turns the server's local stamps into instants, each the same on every run. An epoch needs that:
// converted by today's offset it would move at a clock change, and the counters would seem to start again.
type wallClock struct {
	// Read is the server's clock at the last run.
	Read time.Time `json:"read,omitzero"`
	// Former holds the offsets that it has left, oldest first, each as its clock would have shown the run that noticed.
	Former []time.Time `json:"former,omitempty"`
}

func (c *wallClock) advance(now time.Time) {
	const kept = 8
	if !c.Read.IsZero() && offsetOf(c.Read) != offsetOf(now) {
		c.Former = append(c.Former[max(len(c.Former)-kept+1, 0):], now.In(time.FixedZone("", offsetOf(c.Read))))
	}
	c.Read = now
}

// instant takes a stamp in the repeated hour for the earlier of its two, so that no old total is counted as new.
func (c *wallClock) instant(local time.Time) time.Time {
	offset := offsetOf(c.Read)
	for _, until := range c.Former {
		if !local.After(rows.WallClock(until)) {
			offset = offsetOf(until)
			break
		}
	}
	return local.Add(-time.Duration(offset) * time.Second)
}

// readStart reads the result of startedSQL. It is NULL where the statement cannot ask.
func (c *wallClock) readStart(s server, result *mssql.Rows) (sql.Null[time.Time], error) {
	c.advance(s.Now)
	row, err := mssql.One[struct{ StartTime sql.Null[time.Time] }](result)
	return sql.Null[time.Time]{V: c.instant(row.StartTime.V), Valid: row.StartTime.Valid}, err
}

// unknownStartSQL stands for startedSQL where a database's own grants are enough for the counters but not for the server's start.
const unknownStartSQL = "SELECT /* tidemark:started */ CAST(NULL AS datetime) AS start_time;\n"

// sinceStart is the epoch of counters that run from the server's start.
type sinceStart struct {
	CountedSince sql.Null[time.Time] `doc:"When the counters started from zero. NULL where the server does not say."`
}

// eachSinceStart sends a batch that opens with startedSQL, and calls use with each row of its second result.
func eachSinceStart[Row any](ctx context.Context, s server, run *sdk.Run, batch string, use func(Row, sinceStart) error, args ...sql.NamedArg) error {
	clock := loadState[wallClock](run)
	err := s.Query(ctx, batch, func(result *mssql.Rows) error {
		started, err := clock.readStart(s, result)
		if err != nil {
			return err
		}
		return mssql.Each(result, func(row Row) error { return use(row, sinceStart{started}) })
	}, args...)
	if err != nil {
		return err
	}
	return saveState(run, clock)
}
