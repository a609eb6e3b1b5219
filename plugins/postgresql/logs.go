package postgresql

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres"
)

// logCollectors lists the collectors that read the server's log.
func logCollectors() []sdk.Collector {
	return []sdk.Collector{deadlocks().collector(), logEvents().collector(), planCapture().collector()}
}

const day = 24 * time.Hour

// logPlace is the columns that every row from the log has.
type logPlace struct {
	// The position in the log decides what is read, so the host's mark and seal must never drop a row.
	// An entry's own time could be behind them: sessions write out of order, and clocks step back.
	SequenceTime    time.Time `doc:"The entry's time, moved later where needed so that it rises in the order of the log."`
	LogFile         string    `doc:"The log file that held the entry."`
	LogOffset       int64     `unit:"bytes" doc:"Where in that file the entry began."`
	DatabaseName    *string   `doc:"The session's database, if the log gives it."`
	UserName        *string   `doc:"The session's login, if the log gives it."`
	ApplicationName *string   `doc:"The session's application_name, if the log gives it."`
}

// logCollector makes rows of type T from log entries.
type logCollector[T any] struct {
	sdk.Declaration
	// markers, if set, spare most entries the parser: each wanted entry holds one of them.
	markers []string
	// applies says why the server's settings hide the wanted entries.
	applies func(*logSettings) error
	// row returns nil for an entry that is not wanted. It calls place for one that is.
	row func(run *sdk.Run, e *logEntry, place func() (*time.Time, logPlace)) *T
}

func (l logCollector[T]) collector() sdk.Collector {
	d := l.Declaration
	d.Engine, d.Kind, d.Timeout = Engine.Name, sdk.Events, 2*time.Minute
	d.Key, d.Watermark = []string{"log_file", "log_offset"}, sdk.Watermark{Column: "sequence_time"}
	c := sdk.NewCollector(d, func(ctx context.Context, run *sdk.Run, rows *sdk.Rows[T]) error {
		return postgres.ReadCatalog(ctx, run, func(conn *pgx.Conn) error { return l.collect(ctx, conn, run, rows) })
	})
	c.Probe = func(ctx context.Context, probe *sdk.Probe) (sdk.Plan, error) {
		return sdk.Plan{}, postgres.Inspect(ctx, probe, func(conn *pgx.Conn) error {
			_, err := l.open(ctx, conn)
			return err
		})
	}
	c.Statements = func(string) []sdk.Statement { return slices.Clone(logStatements) }
	c.Grants = []sdk.Grant{{SQL: monitorGrant + "{login}"}, {SQL: logGrant + "{login}", Optional: true}}
	return c
}

func (l logCollector[T]) open(ctx context.Context, conn *pgx.Conn) (*serverLog, error) {
	log, err := openLog(ctx, conn)
	if err != nil {
		return nil, err
	}
	return log, l.applies(&log.logSettings)
}

func (l logCollector[T]) collect(ctx context.Context, conn *pgx.Conn, run *sdk.Run, rows *sdk.Rows[T]) error {
	log, err := l.open(ctx, conn)
	if err != nil {
		return err
	}
	r := logReader{
		files: log, settings: &log.logSettings, markers: l.markers, warnf: run.Warnf,
		stopAt: time.Now().Add(run.Timeout / 2), // a stretch without rows is silence to the host
	}
	if json.Unmarshal(run.State, &r.logPosition) != nil { // a first run has none
		r.logPosition = logPosition{}
	}
	r.each = func(e *logEntry, file string, offset int64) (err error) {
		row := l.row(run, e, func() (at *time.Time, _ logPlace) {
			at, err = log.instant(ctx, e.Stamp)
			return at, logPlace{r.sequence(at), file, offset, orNull(e.Database), orNull(e.User), orNull(e.Application)}
		})
		if row == nil || err != nil {
			return err
		}
		return rows.Add(*row)
	}
	if err := r.read(ctx); err != nil {
		return err
	}
	run.SetHorizon(log.now, time.Time{}) // no open transaction can hold an entry back
	run.State, err = json.Marshal(r.logPosition)
	return err
}

func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
