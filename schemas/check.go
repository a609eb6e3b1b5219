package schemas

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas/sqltext"
)

// Limits on a declaration. A name leaves room for "_delta" in PostgreSQL's 63 bytes.
const (
	NamePattern   = `^[a-z][a-z0-9_]*$`
	MaxNameLength = 57
	MaxColumns    = 500
	MaxKeyColumns = 16
	MinInterval   = 100 * time.Millisecond
)

// HostPrefix starts the names of the host's other tables, so that a new one never meets a collector's.
const HostPrefix = "tidemark_"

var (
	namePattern = regexp.MustCompile(NamePattern)

	// HostTables are the store's own tables.
	HostTables = []string{"servers", "checkpoints", "census", "collection_log", "store_format"}

	// PostgreSQL gives every table the last six.
	hostColumns = []string{ServerIDColumn, CollectionTimeColumn, "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}
)

// Check applies every load-time invariant to a set of collectors and reports all violations.
func Check(declarations []*Declaration) Faults {
	var faults Faults
	byName, byTable := map[string]*Declaration{}, map[string]*Declaration{}
	for _, d := range declarations {
		c := checker{d: d}
		c.identity()
		if c.withinLimits() {
			c.columns()
			c.key()
			c.watermark()
			c.scope()
			c.counters()
			c.rollup(declarations)
			c.texts()
			c.query()
		}
		if other := byName[d.Name]; other != nil && d.Name != "" {
			c.refuse("name", "duplicate: %s declares it too; rename one", other.Origin.where())
		} else if other := byTable[d.TableName()]; other != nil && d.Name != "" {
			c.sharedTable(other)
		}
		byName[d.Name], byTable[d.TableName()] = d, d
		faults = append(faults, c.faults...)
	}
	return faults
}

func (o Origin) where() string {
	if o.File != "" {
		return o.File
	}
	return fmt.Sprintf("plugin %q", o.Plugin)
}

type checker struct {
	d      *Declaration
	faults Faults
}

// refuse records a fault in fields, which are separated by spaces.
func (c *checker) refuse(fields, format string, args ...any) {
	c.faults = append(c.faults, c.d.Fault(fmt.Sprintf(format, args...), strings.Fields(fields)...))
}

func (c *checker) name(field, name string) {
	switch {
	case name == "":
		c.refuse(field, "missing; add a name such as order_events")
	case !namePattern.MatchString(name):
		c.refuse(field, "%.80q is not a valid name; use lower-case letters, digits and _, starting with a letter", name)
	case len(name) > MaxNameLength:
		c.refuse(field, "%.80q is %d bytes long; shorten it to %d", name, len(name), MaxNameLength)
	}
}

// column checks that a field names a declared column, of one of the given types if any are given.
func (c *checker) column(field, name string, types ...Type) {
	if c.d.Index(name) < 0 {
		if len(c.d.Columns) == 0 || c.d.Index("") >= 0 {
			return // the fault in the columns explains it
		}
		names := make([]string, len(c.d.Columns))
		for i, column := range c.d.Columns {
			names[i] = column.Name
		}
		c.refuse(field, "%q is not a declared column; %s", name, Suggest(name, names))
	} else if t := c.d.TypeOf(name); len(types) > 0 && t.Base() != "" && !slices.Contains(types, t) {
		want := strings.ReplaceAll(strings.Trim(fmt.Sprint(types), "[]"), " ", " or ")
		c.refuse(field, "column %q has type %s; name a column of type %s", name, t, want)
	}
}

func (c *checker) identity() {
	d, tableField := c.d, "name"
	c.name("name", d.Name)
	if d.Table != "" {
		tableField = "table"
		c.name("table", d.Table)
	}
	if slices.Contains(HostTables, d.TableName()) || strings.HasPrefix(d.TableName(), HostPrefix) {
		c.refuse(tableField, "the host uses the table %q itself; choose another name", d.TableName())
	}
	if d.Engine == "" {
		c.refuse("engine", "missing; add one such as %s or %s", PostgreSQL, SQLServer)
	}
	if d.Kind == "" {
		c.refuse("kind", "missing; %s", Suggest("", Kinds))
	} else if !slices.Contains(Kinds, d.Kind) {
		c.refuse("kind", "unknown kind %q; %s", d.Kind, Suggest(string(d.Kind), Kinds))
	}
	if d.Interval != 0 && d.Interval < MinInterval {
		c.refuse("interval", "%s is too short; use %s or more", d.Interval, MinInterval)
	}
	if d.Timeout < 0 {
		c.refuse("timeout", "%s is negative; leave it out for the default", d.Timeout)
	}
}

func (c *checker) withinLimits() bool {
	columns, keys := len(c.d.Columns), len(c.d.Key)
	if columns > MaxColumns {
		c.refuse("columns", "%d columns is over the limit of %d; split the collector", columns, MaxColumns)
	}
	if keys > MaxKeyColumns {
		c.refuse("key", "%d columns is over the limit of %d; use fewer, or a hash of them", keys, MaxKeyColumns)
	}
	return columns <= MaxColumns && keys <= MaxKeyColumns
}

func (c *checker) columns() {
	if len(c.d.Columns) == 0 {
		c.refuse("columns", "missing; list each column with its name and type")
	}
	added := c.d.AddedColumns()
	for i, column := range c.d.Columns {
		field := fmt.Sprintf("columns[%d]", i)
		c.name(field+".name", column.Name)
		switch {
		case slices.Contains(hostColumns, column.Name), slices.ContainsFunc(added, func(a Column) bool { return a.Name == column.Name }):
			c.refuse(field+".name", "the host uses the column name %q itself; rename it, with AS in the query", column.Name)
		case column.Name != "" && c.d.Index(column.Name) < i:
			c.refuse(field+".name", "duplicate column %q; rename or remove one", column.Name)
		}
		switch {
		case column.Type.Base() != "":
		case column.Type == "":
			c.refuse(field+".type", "missing; %s", Suggest("", Types))
		case strings.HasPrefix(string(column.Type), "decimal("):
			c.refuse(field+".type", "%q is not a valid decimal; write decimal(P,S) with P from 1 to 38 and S at most P", column.Type)
		default:
			c.refuse(field+".type", "column %q has unknown type %q; %s", column.Name, column.Type, Suggest(string(column.Type), Types))
		}
	}
}

func (c *checker) key() {
	d := c.d
	if len(d.Key) == 0 && d.Kind != Snapshot && slices.Contains(Kinds, d.Kind) {
		c.refuse("key", "missing; kind %s needs a key: list the columns that tell its rows apart", d.Kind)
	}
	for i, name := range d.Key {
		c.column("key", name)
		if slices.Index(d.Key, name) < i {
			c.refuse("key", "duplicate column %q; list it once", name)
		}
	}
}

func (c *checker) watermark() {
	d, w := c.d, c.d.Watermark
	switch {
	case d.Kind.Watermarked() && w.Column == "":
		c.refuse("watermark.column", "missing; kind %s needs a watermark: name the column that rises", d.Kind)
		return
	case w == Watermark{}, w.Column == "" && !slices.Contains(Kinds, d.Kind):
		return
	case d.Kind == Snapshot || d.Kind == Counters:
		c.refuse("watermark kind", "kind %s keeps no mark; remove the watermark, or use kind events or upserts", d.Kind)
		return
	}
	c.column("watermark.column", w.Column, Timestamp, TimestampTZ, Int64)
	columnType := d.TypeOf(w.Column)
	if w.UTCTwin != "" {
		c.column("watermark.utc_twin", w.UTCTwin, TimestampTZ)
		if columnType == TimestampTZ || columnType == Int64 {
			c.refuse("watermark.utc_twin watermark.column", "only a local column (type timestamp) has a UTC twin, and %q is %s; remove utc_twin", w.Column, columnType)
		}
	}
	if w.NumericTwin != "" {
		c.column("watermark.numeric_twin", w.NumericTwin, Int64)
		if columnType == Int64 {
			c.refuse("watermark.numeric_twin watermark.column", "%q is already a number; remove numeric_twin", w.Column)
		}
	}
	if _, limited, err := d.FirstRun(); err != nil {
		c.refuse("watermark.first_run", "%v, or all", err)
	} else if limited && columnType == Int64 {
		c.refuse("watermark.first_run watermark.column", "an int64 watermark has no time to count back from; remove first_run")
	}
	overlap, err := d.Overlap()
	if err != nil && (columnType == Int64 || columnType == Timestamp || columnType == TimestampTZ) { // or its unit is unknown
		c.refuse("watermark.overlap", "%v", err)
	}
	if !d.bareLocal() {
		return
	}
	const loss = "a local watermark with neither twin would lose the repeated autumn hour"
	if len(d.Key) > 0 && !slices.ContainsFunc(d.Key, func(k string) bool { return k != w.Column && k != d.PerDatabase }) {
		c.refuse("key watermark.column", loss+" when its key is the stamp alone; add a utc_twin or a numeric_twin, or another key column")
	}
	if err == nil && overlap < AutumnOverlap.Microseconds() {
		c.refuse("watermark.overlap watermark.column", loss+" when its overlap is under 2h; add a utc_twin or a numeric_twin, or raise overlap to 2h")
	}
}

func (c *checker) scope() {
	d, w := c.d, c.d.Watermark
	if d.PerDatabase != "" {
		c.column("per_database", d.PerDatabase, Text)
		if w.UTCTwin != "" {
			c.refuse("watermark.utc_twin per_database", "the frame is carried on the server-scoped read only; make the UTC column the watermark column and remove utc_twin, or remove per_database")
		}
		if w.Cacheable {
			c.refuse("watermark.cacheable per_database", "the cache is per server and collector; remove cacheable or per_database")
		}
	}
	if d.SecondWriter && w.Cacheable {
		c.refuse("watermark.cacheable second_writer", "the cache cannot see the other writer; remove cacheable")
	}
}

func (c *checker) counters() {
	d, found := c.d, false
	otherKind := d.Kind != Counters && slices.Contains(Kinds, d.Kind)
	for i, column := range d.Columns {
		if !column.Counter {
			continue
		}
		found = true
		switch field, base := fmt.Sprintf("columns[%d].counter", i), column.Type.Base(); {
		case otherKind:
			c.refuse(field+" kind", "only kind counters has counter columns; remove counter from %q or change the kind", column.Name)
		case base != "" && base != Int64 && base != Float64 && base != Decimal:
			c.refuse(field, "column %q has type %s; a counter is int64, float64 or decimal", column.Name, column.Type)
		case slices.Contains(d.Key, column.Name):
			c.refuse(field+" key", "column %q changes, so it cannot be in the key; remove it from the key", column.Name)
		}
	}
	if d.Kind == Counters && !found && len(d.Columns) > 0 {
		c.refuse("columns kind", "kind counters needs a counter; add counter: true to each running total")
	}
	if d.Epoch != "" && otherKind {
		c.refuse("epoch kind", "only kind counters has an epoch; remove it")
	} else if d.Epoch != "" {
		c.column("epoch", d.Epoch, TimestampTZ)
	}
}

func (c *checker) texts() {
	d := c.d
	for i, column := range d.Columns {
		if !column.StoredOnce() {
			continue
		}
		field := fmt.Sprintf("columns[%d].once_per", i)
		c.column(field, column.OncePer, Int64)
		switch {
		case column.Type != Text && column.Type.Base() != "":
			c.refuse(field, "column %q has type %s; only text is stored once", column.Name, column.Type)
		case slices.Contains(d.Key, column.Name) || column.Name == d.PerDatabase:
			c.refuse(field+" key", "column %q tells rows apart, so each row must hold it; use its hash, %q, in its place", column.Name, column.OncePer)
		case len(d.TableName()+TextViewSuffix) > MaxNameLength+len(DeltaSuffix):
			c.refuse(field+" name", "the view %s%s would have too long a name; shorten the table's", d.TableName(), TextViewSuffix)
		}
	}
}

func (c *checker) query() {
	if c.d.Kind.Watermarked() && c.d.Watermark.Column == "" {
		return // its parameters follow from the missing watermark
	}
	const most = 10
	var valid, reported []string
	for _, p := range c.d.Parameters() {
		valid = append(valid, "@"+p.Name)
	}
	for _, p := range c.d.ScanQuery().Parameters {
		name := "@" + p.Name
		if slices.Contains(valid, name) || slices.Contains(reported, name) || len(reported) == most {
			continue
		}
		reported = append(reported, name)
		if len(valid) == 0 {
			c.refuse("query", "unknown parameter %s; only a collector with a watermark has parameters, so remove it", name)
		} else {
			c.refuse("query", "unknown parameter %s; this watermark gives %s", name, strings.Join(valid, ", "))
		}
	}
}

// ScanQuery finds the parameters and row caps in the collector's query.
func (d *Declaration) ScanQuery() sqltext.Query {
	if d.Engine == SQLServer {
		return sqltext.Scan(d.Query, sqltext.TSQL)
	}
	return sqltext.Scan(d.Query, sqltext.PostgreSQL)
}

func (c *checker) sharedTable(other *Declaration) {
	d := c.d
	shared := fmt.Sprintf("collector %q (%s) also writes table %q", other.Name, other.Origin.where(), d.TableName())
	switch {
	case !d.SecondWriter || !other.SecondWriter:
		c.refuse("table second_writer", "%s; give each its own table, or declare second_writer: true on both", shared)
	case !slices.Equal(d.shape(), other.shape()):
		c.refuse("table columns key", "%s with another shape; second writers must declare the same kind, columns, key, watermark column and per_database", shared)
	}
}

// shape lists, in a fixed order, what two writers of one table must agree on.
func (d *Declaration) shape() []string {
	shape := []string{"kind " + string(d.Kind), "watermark " + d.Watermark.Column, "database " + d.PerDatabase}
	for _, column := range d.Columns {
		shape = append(shape, fmt.Sprint("column ", column.Name, " ", column.Type.Canonical(), " ", column.Counter, " ", column.OncePer))
	}
	for _, name := range d.Key {
		shape = append(shape, "key "+name)
	}
	slices.Sort(shape)
	return shape
}
