package alert

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/storage"
)

// What one rule's query may take.
const (
	timeLimit = 10 * time.Second
	mostRows  = 100_000
)

// ask runs the rule for all the samples' servers in one statement. StandIns, if any, are CTEs that hide tables.
func (b *binding) ask(ctx context.Context, store storage.Store, standIns string, samples []sample, now time.Time) (map[int64]findings, error) {
	var q question
	first, since := now, now
	for _, s := range samples {
		first, since = earlier(first, s.at), earlier(since, s.at.Add(-s.Window))
	}
	q.bind("now", schemas.TimestampTZ, now)
	q.bind("since", schemas.TimestampTZ, since)
	q.bind("_first", schemas.TimestampTZ, first)
	tables := map[string]string{"firing": "SELECT server_id, subject FROM tidemark_alerts WHERE state = 'firing' AND rule = " + q.bind("_rule", schemas.Text, b.Name)}
	if b.declaration == nil {
		tables["latest"], tables["recent"] = q.collection(samples), recent(&schemas.Declaration{Name: storage.LogTable})
	} else {
		tables["latest"], tables["recent"] = q.latest(b.declaration), recent(b.declaration)
	}
	sql := "WITH " + standIns + "runs AS (" + q.runs(b, samples) + ")"
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		if strings.Contains(strings.ToLower(b.Query), name) { // planning is most of a rule's cost, for unused tables too
			sql += ",\n" + name + " AS NOT MATERIALIZED (" + tables[name] + ")"
		}
	}
	sql += "\nSELECT * FROM (\n" + strings.TrimRight(b.Query, "; \t\r\n") + "\n) AS rule"
	question := storage.Question{SQL: sql, Values: &q.values, MaxRows: mostRows + 1, Timeout: timeLimit}
	if standIns == "" {
		question.Reads = b.tables
	}
	found := newReader(b.Rule, samples)
	err := store.Ask(ctx, question, found)
	return found.findings, err
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// question binds all that differs between passes, so that the store checks a rule's statement once.
type question struct{ values rows.Batch }

func (q *question) bind(name string, t schemas.Type, value any) string {
	v := rows.NewVector(schemas.Column{Name: name, Type: t})
	_ = v.Append(value) // the callers give each type its own values
	q.values.Vectors = append(q.values.Vectors, v)
	return "@" + name
}

// list is a column of a table that is bound as text. None of its values holds a comma.
type list struct {
	schemas.Column
	values []string
}

const null = "?"

func (q *question) table(name string, lists ...list) string {
	var casts, items []string
	for _, l := range lists {
		column, values := storage.Quote(l.Name), q.bind("_"+name+"_"+l.Name, schemas.Text, strings.Join(l.values, ","))
		items = append(items, "unnest(string_to_array("+values+", ',')) AS "+column)
		casts = append(casts, fmt.Sprintf("CAST(nullif(%s, '%s') AS %s) AS %[1]s", column, null, storage.SQLType(l.Type)))
	}
	return "SELECT " + strings.Join(casts, ", ") + " FROM (SELECT " + strings.Join(items, ", ") + ") AS lists"
}

func listOf[T any](items []T, name string, t schemas.Type, value func(T) string) list {
	l := list{Column: schemas.Column{Name: name, Type: t}}
	for _, item := range items {
		l.values = append(l.values, value(item))
	}
	return l
}

func number(n *float64) string {
	if n == nil {
		return null
	}
	return strconv.FormatFloat(*n, 'g', -1, 64)
}

func instant(t time.Time) string { return t.UTC().Format(rows.UTCLayout) }

// runs has a row for each server, with the time of its sample and its own settings.
func (q *question) runs(b *binding, samples []sample) string {
	lists := []list{
		listOf(samples, "server_id", schemas.Int64, func(s sample) string { return fmt.Sprint(s.id) }),
		listOf(samples, "run_time", schemas.TimestampTZ, func(s sample) string { return instant(s.at) }),
		listOf(samples, "since", schemas.TimestampTZ, func(s sample) string { return instant(s.at.Add(-s.Window)) }),
		listOf(samples, "warning", schemas.Float64, func(s sample) string { return number(s.Warning) }),
		listOf(samples, "critical", schemas.Float64, func(s sample) string { return number(s.Critical) }),
	}
	for _, name := range slices.Sorted(maps.Keys(b.Values)) {
		lists = append(lists, listOf(samples, name, schemas.Float64, func(s sample) string { return number(new(s.Values[name])) }))
	}
	return q.table("runs", lists...)
}

// ownServers says again what the join with runs does, as a constant: PostgreSQL then takes an index, and Citus only some shards.
const ownServers = " AND t.server_id = ANY (CAST(string_to_array(@_runs_server_id, ',') AS bigint[]))"

// recent is the rows collected in the window. Its constant bound lets DuckDB skip row groups.
func recent(d *schemas.Declaration) string {
	return "SELECT t.* FROM runs r JOIN " + storage.Quote(d.TableName()) + ` t
		ON t.server_id = r.server_id AND t.collection_time > r.since AND t.collection_time <= r.run_time WHERE t.collection_time > @since` + ownServers + notHistory(d)
}

// notHistory leaves out events that were old when collected, as on a first run. PostgreSQL finds events by that stamp too.
func notHistory(d *schemas.Declaration) string {
	if d.Kind != schemas.Events || d.TypeOf(d.Watermark.Column) != schemas.TimestampTZ {
		return ""
	}
	return fmt.Sprintf(" AND (t.%s > @since - INTERVAL '%d seconds' OR t.%[1]s IS NULL)", storage.Quote(d.Watermark.Column), int64((d.Interval + time.Hour).Seconds()))
}

// latest is the rows of the last successful run. Each database has its own, so one that fails keeps its last rows.
func (q *question) latest(d *schemas.Declaration) string {
	table := storage.Quote(d.TableName())
	if d.PerDatabase == "" {
		return "SELECT t.* FROM runs r JOIN " + table + ` t
			ON t.server_id = r.server_id AND t.collection_time = r.run_time WHERE t.collection_time >= @_first` + ownServers + notHistory(d)
	}
	return fmt.Sprintf(`SELECT t.* FROM runs r
		JOIN checkpoints c ON c.server_id = r.server_id AND c.collector = %s AND (c.failing OR c.status = 'ok') AND c.last_run >= r.run_time - %s * INTERVAL '1 second'
		JOIN %s t ON t.server_id = c.server_id AND t.collection_time = c.last_success AND c.database_name IN ('', t.%s)%s`,
		q.bind("_collector", schemas.Text, d.Name), q.bind("_round", schemas.Int64, int64(round(d.Interval).Seconds())), table, storage.Quote(d.PerDatabase), notHistory(d))
}

// collection is latest for a rule about collection itself: how each stream of the configured jobs last did.
func (q *question) collection(samples []sample) string {
	type job struct {
		server    int64
		collector string
		interval  time.Duration
	}
	var jobs []job
	for _, s := range samples {
		for name, j := range s.jobs {
			jobs = append(jobs, job{s.id, name, j.Interval})
		}
	}
	return `SELECT server_id, collector, database_name, interval_seconds, status, failing, last_run, last_success, message
		FROM (` + q.table("jobs",
		listOf(jobs, "server_id", schemas.Int64, func(j job) string { return fmt.Sprint(j.server) }),
		listOf(jobs, "collector", schemas.Text, func(j job) string { return j.collector }),
		listOf(jobs, "interval_seconds", schemas.Float64, func(j job) string { return number(new(j.interval.Seconds())) }),
	) + ") AS jobs JOIN checkpoints USING (server_id, collector) WHERE last_run IS NOT NULL"
}
