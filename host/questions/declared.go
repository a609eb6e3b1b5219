package questions

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// The questions that any collector answers, from its declaration alone.
const (
	// RowsQuestion is its newest rows.
	RowsQuestion = "rows"
	// SeriesQuestion is the column in Name over time, for the keys where it is largest. With no Name it counts rows.
	SeriesQuestion = "series"
)

const mostSeries = 8

// Declared makes one of a collector's questions.
func Declared(d *schemas.Declaration, name, column string) (Question, error) {
	q := Question{Name: name, Engine: d.Engine, Reads: []string{d.TableName()}}
	stamp := storage.Quote(TimeColumn(d))
	where := fmt.Sprintf("server_id = @server AND %s >= @from AND %[1]s < @to", stamp)
	switch name {
	case RowsQuestion:
		if d.HasTexts() {
			q.Reads[0] += schemas.TextViewSuffix
		}
		list := []string{schemas.CollectionTimeColumn}
		for _, c := range d.StoredColumns() {
			list = append(list, storage.Quote(c.Name))
		}
		q.Description = "The newest rows of " + d.TableName() + "."
		q.SQL = fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %s DESC", strings.Join(list, ", "), storage.Quote(q.Reads[0]), where, stamp)
	case SeriesQuestion:
		value, label, err := seriesOf(d, column)
		if err != nil {
			return q, err
		}
		q.Hourly = !slices.ContainsFunc(append(labelColumns(d), column), func(name string) bool { return !slices.Contains(d.Rollup, name) })
		q.Description = "One column of " + d.TableName() + " over time."
		q.SQL = fmt.Sprintf(seriesSQL, stamp, label, value, storage.Quote(d.TableName()), where, mostSeries)
	default:
		return q, fmt.Errorf("a collector answers the questions %s and %s, not %.100q", RowsQuestion, SeriesQuestion, name)
	}
	return q, nil
}

const seriesSQL = `WITH points AS (
    SELECT floor(date_part('epoch', %s) / @bucket) AS bucket, %s AS series, CAST(%s AS double precision) AS value
    FROM %s WHERE %s GROUP BY 1, 2
), largest AS (
    SELECT series FROM points GROUP BY series ORDER BY sum(abs(value)) DESC NULLS LAST, series LIMIT %d
)
SELECT to_timestamp(bucket * @bucket) AS time, series, value FROM points JOIN largest USING (series) ORDER BY 1, 2`

// seriesOf gives the SQL of a series' value in one bucket, and of its label.
func seriesOf(d *schemas.Declaration, column string) (value, label string, err error) {
	label = "CAST('' AS text)"
	if keys := labelColumns(d); len(keys) > 0 {
		for i, key := range keys {
			keys[i] = "CAST(" + storage.Quote(key) + " AS text)"
		}
		label = "concat_ws(' · ', " + strings.Join(keys, ", ") + ")"
	}
	measures := Measures(d)
	switch {
	case column == "":
		return "count(*)", label, nil
	case !slices.Contains(measures, column):
		return "", "", fmt.Errorf("collector %q has no number %.100q to draw; %s", d.Name, column, schemas.Suggest(column, measures))
	case d.Columns[d.Index(column)].Counter:
		return "sum(" + storage.Quote(column+schemas.DeltaSuffix) + ")", label, nil
	}
	// NaN is left out, or one of them would hide its whole bucket.
	return "avg(nullif(CAST(" + storage.Quote(column) + " AS double precision), CAST('NaN' AS double precision)))", label, nil
}

// labelColumns tell one series from another. An event's key would make a series of each row, and a time in a key only says since when.
func labelColumns(d *schemas.Declaration) (columns []string) {
	for _, c := range d.Columns {
		if c.Name == d.PerDatabase || !d.Kind.Watermarked() && slices.Contains(d.Key, c.Name) && c.Type != schemas.TimestampTZ {
			columns = append(columns, c.Name)
		}
	}
	return columns
}

// TimeColumn is the instant at which a collector's rows are drawn. A wall clock names none.
func TimeColumn(d *schemas.Declaration) string {
	if w := d.Watermark; d.TypeOf(w.Column) == schemas.TimestampTZ {
		return w.Column
	} else if w.UTCTwin != "" {
		return w.UTCTwin
	}
	return schemas.CollectionTimeColumn
}

var identifier = regexp.MustCompile(`(^|_)(id|hash|pid|oid|xid|spid|lsn|port)$|^(dat|rel|indexrel|user|db|query|func|sub)id$`)

// Measures lists the numbers of a collector that are worth drawing: those that name nothing.
func Measures(d *schemas.Declaration) []string {
	measures := []string{}
	for _, c := range d.Columns {
		number := c.Type == schemas.Int64 || c.Type == schemas.Float64 || c.Type.Base() == schemas.Decimal
		names := slices.Contains(d.Key, c.Name) || c.Name == d.Watermark.Column || c.Name == d.Watermark.NumericTwin || c.Unit == "" && identifier.MatchString(c.Name)
		if number && (c.Counter || !names) {
			measures = append(measures, c.Name)
		}
	}
	return measures
}
