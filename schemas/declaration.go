// Package schemas is the contract between the host, plugins and collector files.
//
// Start at [Declaration], which says what a collector returns, and [Check],
// which refuses a set of declarations that could lose or repeat rows.
// The rules that act on a declaration are in package watermark.
package schemas

import (
	"cmp"
	"slices"
	"time"
)

// The engines that collector files can query.
const (
	PostgreSQL = "postgresql"
	SQLServer  = "sqlserver"
)

// Kind says how a collector's rows relate from one run to the next.
type Kind string

const (
	// Snapshot rows are levels now. Every run's rows are stored.
	Snapshot Kind = "snapshot"
	// Counters rows are running totals. The host stores them with their deltas.
	Counters Kind = "counters"
	// Events rows are stored once each.
	Events Kind = "events"
	// Upserts rows replace the stored row that has their key.
	Upserts Kind = "upserts"
)

// Kinds lists every kind.
var Kinds = []Kind{Snapshot, Counters, Events, Upserts}

// Watermarked reports whether collectors of this kind keep a mark.
func (k Kind) Watermarked() bool { return k == Events || k == Upserts }

// Declaration is everything the host knows about a collector.
type Declaration struct {
	Name         string        `yaml:"name" json:"name" required:"true" doc:"The collector's name, and its table's unless table names another."`
	Description  string        `yaml:"description" json:"description,omitempty" doc:"One line on what it collects."`
	Table        string        `yaml:"table" json:"table,omitempty" doc:"The store table. Default: the name."`
	Engine       string        `yaml:"engine" json:"engine" required:"true" fold:"true" doc:"The kind of server it runs on."`
	Kind         Kind          `yaml:"kind" json:"kind" required:"true" fold:"true" doc:"How rows relate from one run to the next."`
	Interval     time.Duration `yaml:"interval" json:"interval,omitempty" doc:"Time between runs. Default: 1m."`
	Timeout      time.Duration `yaml:"timeout" json:"timeout,omitempty" doc:"The longest silence from the source before a run fails. Default: 30s."`
	Retention    time.Duration `yaml:"retention" json:"retention,omitempty" doc:"How long its rows are kept, unless the config says. Default: 30d."`
	Disabled     bool          `yaml:"disabled" json:"disabled,omitempty" doc:"It runs only where the config enables it."`
	Columns      []Column      `yaml:"columns" json:"columns" required:"true" doc:"The columns of a row."`
	Key          []string      `yaml:"key" json:"key,omitempty" doc:"The columns that tell rows apart. Every kind but snapshot needs one."`
	Watermark    Watermark     `yaml:"watermark" json:"watermark,omitzero" doc:"How events and upserts mark their place."`
	PerDatabase  string        `yaml:"per_database" json:"per_database,omitempty" doc:"A text column. Each database becomes a stream of its own and the host fills this column."`
	SecondWriter bool          `yaml:"second_writer" json:"second_writer,omitempty" doc:"Something else writes the same series into this table."`
	Epoch        string        `yaml:"epoch" json:"epoch,omitempty" doc:"For counters: the timestamptz column that holds the time from which they count."`
	Rollup       []string      `yaml:"rollup" json:"rollup,omitempty" doc:"The columns to keep by the hour for a year or, with a once_per text among them, as long as the rows. A counter is summed and another number averaged; key and text columns are grouped by."`
	Requires     Requires      `yaml:"requires" json:"-" doc:"What a server must have for the collector to apply."`
	Query        string        `yaml:"query" json:"-" required:"true" doc:"The SQL that returns the rows."`
	Variants     []Variant     `yaml:"variants" json:"-" doc:"Queries that replace query on some servers. The first that fits is used."`

	Origin Origin `yaml:"-" json:"-"`
}

// Column is one declared column.
type Column struct {
	Name        string `yaml:"name" json:"name" required:"true" doc:"Matched to the result column in any letter case."`
	Type        Type   `yaml:"type" json:"type" required:"true" fold:"true" doc:"bool, int64, float64, decimal(P,S), text, bytes, timestamp (a wall clock) or timestamptz (an instant)."`
	Counter     bool   `yaml:"counter" json:"counter,omitempty" doc:"A running total, stored with its delta."`
	OncePer     string `yaml:"once_per" json:"once_per,omitempty" doc:"For a long text: the int64 column that holds its hash. The text is stored once for each hash, apart from the rows."`
	Unit        string `yaml:"unit" json:"unit,omitempty" doc:"What a number counts, such as bytes, ms, percent or rows."`
	Description string `yaml:"description" json:"description,omitempty" doc:"One line on what it holds."`
}

// Watermark names the columns by which a stream marks its place.
type Watermark struct {
	Column      string `yaml:"column" json:"column" required:"true" doc:"A timestamp, timestamptz or int64 column that rises."`
	UTCTwin     string `yaml:"utc_twin" json:"utc_twin,omitempty" doc:"A timestamptz column with the same instant as a local column."`
	NumericTwin string `yaml:"numeric_twin" json:"numeric_twin,omitempty" doc:"An int64 column that rises as rows are written."`
	Cacheable   bool   `yaml:"cacheable" json:"cacheable,omitempty" doc:"Keep the checkpoint in memory, so that a run reads nothing from the store."`
	Overlap     string `yaml:"overlap" json:"overlap,omitempty" doc:"How far back each run looks for late rows: a duration (default 2m; 2h for a local column with no twin), or a count of ids for an int64 column (default 1000)."`
	FirstRun    string `yaml:"first_run" json:"first_run,omitempty" fold:"true" doc:"How much history the first run takes: all (the default) or a duration."`
}

// Origin says where a declaration came from, for error messages.
type Origin struct {
	Plugin string
	File   string
	Lines  Lines
}

// The columns that the host adds to a table.
const (
	ServerIDColumn       = "server_id"
	CollectionTimeColumn = "collection_time"
	IntervalColumn       = "interval_seconds"
	DeltaSuffix          = "_delta"
)

// TextViewSuffix names the view that joins a table to its texts that are stored once.
const TextViewSuffix = "_with_text"

// Defaults for what a declaration leaves out.
const (
	DefaultInterval  = time.Minute
	DefaultTimeout   = 30 * time.Second
	defaultOverlap   = 2 * time.Minute
	defaultOverlapID = 1000

	// AutumnOverlap covers the longest clock change in use.
	AutumnOverlap = 2 * time.Hour
)

// TableName is the store table that holds the collector's rows.
func (d *Declaration) TableName() string { return cmp.Or(d.Table, d.Name) }

// Index is the position of the named column, or -1.
func (d *Declaration) Index(column string) int {
	return slices.IndexFunc(d.Columns, func(c Column) bool { return c.Name == column })
}

// TypeOf is the type of the named column, or "".
func (d *Declaration) TypeOf(column string) Type {
	if i := d.Index(column); i >= 0 {
		return d.Columns[i].Type
	}
	return ""
}

// StoredColumns is the columns of the collector's table, but for server_id and collection_time.
func (d *Declaration) StoredColumns() []Column { return append(d.RowColumns(), d.AddedColumns()...) }

// RowColumns is the declared columns that are stored in each row.
func (d *Declaration) RowColumns() []Column {
	return slices.DeleteFunc(slices.Clone(d.Columns), Column.StoredOnce)
}

// StoredOnce reports whether the column's values are kept apart from the rows, once for each hash.
func (c Column) StoredOnce() bool { return c.OncePer != "" }

// HasTexts reports whether any column is stored once.
func (d *Declaration) HasTexts() bool { return slices.ContainsFunc(d.Columns, Column.StoredOnce) }

// AddedColumns is what the host adds to counters: their deltas and the interval.
func (d *Declaration) AddedColumns() (columns []Column) {
	if d.Kind != Counters {
		return nil
	}
	for _, c := range d.Columns {
		if c.Counter {
			columns = append(columns, Column{Name: c.Name + DeltaSuffix, Type: c.Type, Unit: c.Unit})
		}
	}
	return append(columns, Column{Name: IntervalColumn, Type: Float64, Unit: "s"})
}

// bareLocal reports whether the mark is a wall clock with no twin to carry it through a clock change.
func (d *Declaration) bareLocal() bool {
	w := d.Watermark
	return d.TypeOf(w.Column) == Timestamp && w.UTCTwin == "" && w.NumericTwin == ""
}

// Overlap is how far back a run looks, in the watermark column's unit: microseconds or ids.
func (d *Declaration) Overlap() (int64, error) {
	text, ids := d.Watermark.Overlap, d.TypeOf(d.Watermark.Column) == Int64
	switch {
	case ids && text == "":
		return defaultOverlapID, nil
	case ids:
		return parseCount(text)
	case text != "":
		overlap, err := ParseDuration(text)
		return overlap.Microseconds(), err
	case d.bareLocal():
		return AutumnOverlap.Microseconds(), nil
	}
	return defaultOverlap.Microseconds(), nil
}

// FirstRun is how much history a first run takes. It is not limited under first_run: all.
func (d *Declaration) FirstRun() (history time.Duration, limited bool, err error) {
	if d.Watermark.FirstRun == "" || d.Watermark.FirstRun == "all" {
		return 0, false, nil
	}
	history, err = ParseDuration(d.Watermark.FirstRun)
	return history, true, err
}

// The parameters that a query can use.
const (
	ParamSince      = "since"
	ParamSinceUTC   = "since_utc"
	ParamSinceLocal = "since_local"
	ParamSinceIsUTC = "since_is_utc"
	ParamSinceID    = "since_id"
)

// Parameters lists the parameters that the collector's query may use, with their types.
func (d *Declaration) Parameters() []Column {
	var params []Column
	switch w := d.Watermark; {
	case w.UTCTwin != "":
		params = []Column{{Name: ParamSinceUTC, Type: TimestampTZ}, {Name: ParamSinceLocal, Type: Timestamp}, {Name: ParamSinceIsUTC, Type: Bool}}
	case w.Column != "":
		params = []Column{{Name: ParamSince, Type: d.TypeOf(w.Column)}}
	}
	if d.Watermark.NumericTwin != "" {
		params = append(params, Column{Name: ParamSinceID, Type: Int64})
	}
	return params
}
