// Package synthetic fills a prepared store with a fleet's history, for benchmarks.
//
// The rows follow the collectors' declarations, and mean nothing. Each table takes one INSERT … SELECT,
// in time order as collection would leave it, which runs on DuckDB and on PostgreSQL. Start at [Fleet.Statements].
package synthetic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// Fleet is the history to make.
type Fleet struct {
	// Servers have the ids 1 and up.
	Servers int
	// End is the time of every collector's last run, in whole seconds, and Span how far back its runs go.
	End  time.Time
	Span time.Duration
	// Rows gives, by collector, how many rows a run stores. The default is 1.
	Rows map[string]int
	// Every gives, by collector, one in how many runs stores any. The default is 1.
	Every map[string]int
	// Values gives SQL in place of a column's made-up value, by its name or by "table.column".
	// It can use server_id, collection_time, the run's number step, and the row's number k.
	Values map[string]string
}

// Statements makes the rows and checkpoints of collectors whose tables exist and are empty.
func (f Fleet) Statements(collectors []*schemas.Declaration) (statements []string) {
	for _, d := range collectors {
		statements = append(statements, f.history(d), fmt.Sprintf(`INSERT INTO checkpoints (server_id, collector, database_name, committed_at, last_run, last_success, status)
			SELECT i, '%s', '', to_timestamp(%d), to_timestamp(%[2]d), to_timestamp(%[2]d), 'ok' FROM generate_series(1, %d) AS series (i)`, d.Name, f.End.Unix(), f.Servers))
	}
	return append(statements, "ANALYZE")
}

func (f Fleet) history(d *schemas.Declaration) string {
	each, gap := cmp.Or(f.Rows[d.Name], 1), cmp.Or(d.Interval, schemas.DefaultInterval)*time.Duration(cmp.Or(f.Every[d.Name], 1))
	last, perRun := int(f.Span/gap), each*f.Servers
	names, values := []string{"server_id", "collection_time"}, []string{"server_id", "collection_time"}
	for i, column := range d.StoredColumns() {
		value := cmp.Or(f.Values[d.TableName()+"."+column.Name], f.Values[column.Name], madeUp(d, column, i, each, gap))
		names, values = append(names, storage.Quote(column.Name)), append(values, "CAST("+value+" AS "+storage.SQLType(column.Type)+")")
	}
	// The two databases divide integers differently, so each division here is exact.
	return fmt.Sprintf(`INSERT INTO %s (%s) SELECT %s FROM (
		SELECT *, to_timestamp(%d + (step - %d) * %g) AS collection_time FROM (
			SELECT CAST((i - i %% %[7]d) / %[7]d AS bigint) AS step, CAST((i %% %[7]d - i %% %[8]d) / %[8]d AS bigint) + 1 AS server_id, i %% %[8]d AS k
			FROM generate_series(CAST(0 AS bigint), %[9]d) AS series (i)) AS numbers) AS runs`,
		storage.Quote(d.TableName()), strings.Join(names, ", "), strings.Join(values, ", "), f.End.Unix(), last, gap.Seconds(), perRun, each, (last+1)*perRun-1)
}

func madeUp(d *schemas.Declaration, column schemas.Column, place, each int, gap time.Duration) string {
	noise := fmt.Sprintf("(step * 7919 + server_id * 104729 + k * 1299709 + %d) %% 37", place*13)
	identifies := slices.Contains(d.Key, column.Name) || column.Name == d.PerDatabase
	switch base := column.Type.Base(); {
	case column.Name == d.Epoch:
		return "'2020-01-01T00:00:00Z'"
	case base == schemas.Timestamp || base == schemas.TimestampTZ:
		return "collection_time"
	case base == schemas.Bool:
		return "k = 0"
	case base == schemas.Bytes:
		return "NULL"
	case base == schemas.Text:
		return fmt.Sprintf("concat('%s_', k)", column.Name)
	case column.Name == "interval_seconds":
		return fmt.Sprint(gap.Seconds())
	case identifies && d.Kind.Watermarked():
		return fmt.Sprintf("step * %d + k", each)
	case identifies:
		return "k + 1"
	case column.Counter:
		return "step * 37 + " + noise
	}
	return noise
}
