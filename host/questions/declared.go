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
	// SeriesQuestion is each measure in Name over time, for the keys where it is largest. Name has commas between
	// them, and an empty one counts rows. They share a scan, which is of the rollup if that has them all.
	SeriesQuestion = "series"
)

const mostSeries = 8

// Declared makes one of a collector's questions.
func Declared(d *schemas.Declaration, name, measures string) (Question, error) {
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
		q.newestFirst, q.Description = true, "The newest rows of "+d.TableName()+"."
		q.SQL = fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %s DESC", strings.Join(list, ", "), storage.Quote(q.Reads[0]), where, stamp)
	case SeriesQuestion:
		columns := slices.Compact(slices.Sorted(strings.SplitSeq(measures, ",")))
		var values, points []string
		for i, column := range columns {
			value, err := valueSQL(d, column)
			if err != nil {
				return q, err
			}
			values = append(values, fmt.Sprintf("CAST(%s AS double precision) AS value_%d", value, i))
			points = append(points, fmt.Sprintf("SELECT bucket, CAST('%s' AS text) AS measure, series, value_%d AS value FROM scanned", column, i))
		}
		by := func(labels []string) string {
			return fmt.Sprintf(seriesSQL, stamp, labelSQL(labels), strings.Join(values, ", "), storage.Quote(d.TableName()), where,
				strings.Join(append([]string{"1"}, labels...), ", "), strings.Join(points, " UNION ALL "), mostSeries)
		}
		keys, groups := labelColumns(d), quoted(d.RollupColumns().Groups)
		q.Hourly = slices.Equal(Rolled(d, columns), columns)
		if slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(groups, key) }) {
			q.coarser = by(groups)
		}
		q.Description, q.SQL = "One column of "+d.TableName()+" over time.", by(keys)
	default:
		return q, fmt.Errorf("a collector answers the questions %s and %s, not %.100q", RowsQuestion, SeriesQuestion, name)
	}
	return q, nil
}

const seriesSQL = `WITH scanned AS MATERIALIZED (
    SELECT floor(date_part('epoch', %s) / @bucket) AS bucket, %s AS series, %s
    FROM %s WHERE %s GROUP BY %s
), points AS NOT MATERIALIZED (
    %s
), ranked AS (
    SELECT measure, series, row_number() OVER (PARTITION BY measure ORDER BY sum(abs(value)) DESC NULLS LAST, series) AS place
    FROM points GROUP BY measure, series
)
SELECT to_timestamp(bucket * @bucket) AS time, measure, series, value FROM points JOIN ranked USING (measure, series)
WHERE place <= %d ORDER BY 1, 2, 3`

// valueSQL is a series' value in one bucket.
func valueSQL(d *schemas.Declaration, column string) (string, error) {
	switch measures := Measures(d); {
	case column == "":
		return "count(*)", nil
	case !slices.Contains(measures, column):
		return "", fmt.Errorf("collector %q has no number %.100q to draw; %s", d.Name, column, schemas.Suggest(column, measures))
	case d.Columns[d.Index(column)].Counter:
		return "sum(" + storage.Quote(column+schemas.DeltaSuffix) + ")", nil
	}
	// NaN is left out, or one of them would hide its whole bucket.
	return "avg(nullif(CAST(" + storage.Quote(column) + " AS double precision), CAST('NaN' AS double precision)))", nil
}

func labelSQL(columns []string) string {
	if len(columns) == 0 {
		return "CAST('' AS text)"
	}
	return "concat_ws(' · ', CAST(" + strings.Join(columns, " AS text), CAST(") + " AS text))"
}

// labelColumns tell one series from another. An event's key would make a series of each row, and a time in a key only says since when.
func labelColumns(d *schemas.Declaration) []string {
	return quoted(slices.DeleteFunc(slices.Clone(d.Columns), func(c schemas.Column) bool {
		return c.Name != d.PerDatabase && (d.Kind.Watermarked() || !slices.Contains(d.Key, c.Name) || c.Type == schemas.TimestampTZ)
	}))
}

func quoted(columns []schemas.Column) (names []string) {
	for _, c := range columns {
		names = append(names, storage.Quote(c.Name))
	}
	return names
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

// Rolled lists those of some measures that a collector's rollup can draw. One that adds all keys together draws none.
func Rolled(d *schemas.Declaration, measures []string) []string {
	keepsKeys := len(d.RollupColumns().Groups) > 0 || len(labelColumns(d)) == 0
	return slices.DeleteFunc(slices.Clone(measures), func(name string) bool { return !keepsKeys || !slices.Contains(d.Rollup, name) })
}
