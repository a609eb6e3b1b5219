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
	// Servers is how many each engine has. Their ids start at 1, or after the number that Skip gives for the engine.
	Servers int
	Skip    map[string]int
	// End is the time of every collector's last run, in whole seconds, and Span how far back its runs go, within its retention.
	End  time.Time
	Span time.Duration
	// Rows gives, by collector, how many rows a run stores. The default is 1.
	Rows map[string]int
	// Quiet is how many of each engine's servers, the last ones, store one row a run whatever Rows says.
	Quiet int
	// Every gives, by collector, one in how many runs stores any. The default is 1.
	Every map[string]int
	// Values gives SQL in place of a column's made-up value, by its name or by "table.column".
	// It can use server_id, collection_time, the run's number step, and the row's number k.
	Values map[string]string
	// Log adds a line in collection_log for every run.
	Log bool
}

// Texts is how many texts each once_per column has on a server. Their hashes start at 0.
const Texts = 500

// Statements makes the rows, texts and checkpoints of collectors whose tables exist and are empty.
func (f Fleet) Statements(collectors []*schemas.Declaration) (statements []string) {
	for _, d := range collectors {
		statements = append(statements, f.history(d), fmt.Sprintf(`INSERT INTO checkpoints (server_id, collector, database_name, committed_at, last_run, last_success, status)
			SELECT server_id, '%s', '', to_timestamp(%d), to_timestamp(%[2]d), to_timestamp(%[2]d), 'ok' FROM %s`, d.Name, f.End.Unix(), f.serversOf(d)))
		for _, column := range d.Columns {
			if column.StoredOnce() {
				statements = append(statements, fmt.Sprintf(`INSERT INTO %s (server_id, table_name, column_name, hash, collection_time, body)
					SELECT server_id, '%s', '%s', hash, to_timestamp(%d), repeat(md5(concat(server_id, ' ', hash)), 30) FROM %s, generate_series(0, %d) AS hashes (hash)`,
					storage.TextsTable, d.TableName(), column.Name, f.End.Unix(), f.serversOf(d), Texts-1))
			}
		}
	}
	if f.Log {
		statements = append(statements, f.log(collectors)...)
	}
	return statements
}

func (f Fleet) serversOf(d *schemas.Declaration) string {
	return fmt.Sprintf("generate_series(%d, %d) AS ids (server_id)", f.Skip[d.Engine]+1, f.Skip[d.Engine]+f.Servers)
}

// log takes a statement for each day, which keeps its sort in memory. Intervals are whole minutes.
func (f Fleet) log(collectors []*schemas.Declaration) (statements []string) {
	jobs := make([]string, len(collectors))
	for i, d := range collectors {
		jobs[i] = fmt.Sprintf("SELECT server_id, '%s' AS collector, %d AS minutes FROM %s", d.Name, max(d.Interval/time.Minute, 1), f.serversOf(d))
	}
	const day = 24 * 60
	for age := int(f.Span / time.Minute); age >= 0; age -= day {
		statements = append(statements, fmt.Sprintf(`INSERT INTO %s (server_id, collector, database_name, collection_time, duration_ms, status, rows_read, rows_stored, message)
			SELECT server_id, collector, '', to_timestamp(%d - 60 * age), age %% 37, 'ok', 1, 1, ''
			FROM generate_series(%d, %d) AS ages (age), (%s) AS jobs WHERE age %% minutes = 0 ORDER BY age DESC`,
			storage.LogTable, f.End.Unix(), max(age-day+1, 0), age, strings.Join(jobs, " UNION ALL ")))
	}
	return statements
}

func (f Fleet) history(d *schemas.Declaration) string {
	each, gap := cmp.Or(f.Rows[d.Name], 1), cmp.Or(d.Interval, schemas.DefaultInterval)*time.Duration(cmp.Or(f.Every[d.Name], 1))
	last, busy := int(min(f.Span, cmp.Or(d.Retention, f.Span))/gap), f.Servers-f.Quiet
	names, values := []string{"server_id", "collection_time"}, []string{"server_id", "collection_time"}
	for i, column := range d.StoredColumns() {
		value := cmp.Or(f.Values[d.TableName()+"."+column.Name], f.Values[column.Name], madeUp(d, column, i, each, gap))
		names, values = append(names, storage.Quote(column.Name)), append(values, "CAST("+value+" AS "+storage.SQLType(column.Type)+")")
	}
	// Row i is at place j of its step. The two databases divide integers differently, so each division here is exact.
	// OFFSET keeps PostgreSQL from working the numbers out again for each column.
	perStep := busy*each + f.Quiet
	return fmt.Sprintf(`INSERT INTO %s (%s) SELECT %s FROM (
		SELECT step, to_timestamp(%d + (step - %d) * %g) AS collection_time,
			%d + CASE WHEN j < %d THEN CAST((j - j %% %[9]d) / %[9]d AS bigint) ELSE j - %[8]d + %[10]d END AS server_id,
			CASE WHEN j < %[8]d THEN j %% %[9]d ELSE 0 END AS k
		FROM (SELECT CAST((i - i %% %[11]d) / %[11]d AS bigint) AS step, i %% %[11]d AS j FROM generate_series(CAST(0 AS bigint), %[12]d) AS series (i)) AS numbers OFFSET 0) AS runs`,
		storage.Quote(d.TableName()), strings.Join(names, ", "), strings.Join(values, ", "), f.End.Unix(), last, gap.Seconds(),
		f.Skip[d.Engine]+1, busy*each, each, busy, perStep, (last+1)*perStep-1)
}

func madeUp(d *schemas.Declaration, column schemas.Column, place, each int, gap time.Duration) string {
	noise := fmt.Sprintf("(step * 7919 + server_id * 104729 + k * 1299709 + %d) %% 37", place*13)
	identifies := slices.Contains(d.Key, column.Name) || column.Name == d.PerDatabase
	switch base := column.Type.Base(); {
	case column.Name == d.Epoch:
		return "'2020-01-01T00:00:00Z'"
	case slices.ContainsFunc(d.Columns, func(text schemas.Column) bool { return text.OncePer == column.Name }):
		return fmt.Sprintf("CASE WHEN k < 10 THEN k ELSE 10 + (step * 31 + k * 17) %% %d END", Texts-10) // ten statements run all the time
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
