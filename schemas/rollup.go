package schemas

import (
	"cmp"
	"fmt"
	"slices"
)

// The names in and of an hourly rollup.
const (
	HourlySuffix  = "_hourly"
	SamplesColumn = "samples"
	MaxSuffix     = "_max"
	CountSuffix   = "_count"
	// LastTimeColumn is only in a rollup by text.
	LastTimeColumn = "last_time"
)

// Rollup is what an hourly rollup does with each column that a declaration lists for it.
type Rollup struct{ Groups, Sums, Means []Column }

// RollsUpByText reports whether the rollup lists a text that is stored once, and so has a row for each of its hashes.
// Such a rollup is nearly as long as its table. It is kept only as long, as the texts are, and also by the day.
func (d *Declaration) RollsUpByText() bool { return len(d.rollupHashes()) > 0 }

func (d *Declaration) rollupHashes() (names []string) {
	for _, c := range d.Columns {
		if c.StoredOnce() && slices.Contains(d.Rollup, c.Name) {
			names = append(names, c.OncePer)
		}
	}
	return names
}

// RollupColumns sorts the listed columns by what is done with them.
func (d *Declaration) RollupColumns() (r Rollup) {
	hashes := d.rollupHashes()
	for _, c := range d.Columns {
		switch base := c.Type.Base(); {
		case slices.Contains(hashes, c.Name):
			r.Groups = append(r.Groups, c)
		case !slices.Contains(d.Rollup, c.Name), c.StoredOnce():
		case c.Counter:
			r.Sums = append(r.Sums, c)
		case slices.Contains(d.Key, c.Name) || base == Text || base == Bool:
			r.Groups = append(r.Groups, c)
		case base == Int64 || base == Float64 || base == Decimal:
			r.Means = append(r.Means, c)
		}
	}
	return r
}

// Hourly declares the table of a collector's rollup, whose collection_time is the start of an hour. It is nil without one.
// Sums and means are float64, which no hour's total overflows.
func (d *Declaration) Hourly() *Declaration {
	if len(d.Rollup) == 0 {
		return nil
	}
	r := d.RollupColumns()
	columns := slices.Concat(r.Groups, []Column{{Name: SamplesColumn, Type: Int64, Unit: "rows"}})
	for _, c := range r.Sums {
		columns = append(columns, Column{Name: c.Name + DeltaSuffix, Type: Float64, Unit: c.Unit})
	}
	for _, c := range r.Means {
		columns = append(columns, Column{Name: c.Name, Type: Float64, Unit: c.Unit},
			Column{Name: c.Name + MaxSuffix, Type: Float64, Unit: c.Unit}, Column{Name: c.Name + CountSuffix, Type: Int64, Unit: "rows"})
	}
	if d.RollsUpByText() {
		columns = append(columns, Column{Name: LastTimeColumn, Type: TimestampTZ})
	}
	return &Declaration{Name: d.Name, Table: d.TableName() + HourlySuffix, Kind: Snapshot, Columns: columns, Origin: d.Origin}
}

// DailyTable names the table that has a rollup by text by the day in UTC.
func DailyTable(table string) string { return HostPrefix + table + "_daily" }

// Daily declares that table, which has the hourly one's columns. It is nil for any other rollup.
func (d *Declaration) Daily() *Declaration {
	if !d.RollsUpByText() {
		return nil
	}
	daily := d.Hourly()
	daily.Table = DailyTable(d.TableName())
	return daily
}

// RollupTables declares those of the two that the collector has.
func (d *Declaration) RollupTables() []*Declaration {
	return slices.DeleteFunc([]*Declaration{d.Hourly(), d.Daily()}, func(table *Declaration) bool { return table == nil })
}

func (c *checker) rollup(all []*Declaration) {
	d, hourly := c.d, c.d.Hourly()
	if hourly == nil {
		return
	}
	if d.Kind == Upserts {
		c.refuse("rollup kind", "kind upserts replaces its rows, so they cannot be added up by the hour; remove rollup")
		return
	}
	r := d.RollupColumns()
	for i, name := range d.Rollup {
		field, at := fmt.Sprintf("rollup[%d]", i), d.Index(name)
		switch {
		case at < 0:
			c.column(field, name)
		case slices.Index(d.Rollup, name) < i:
			c.refuse(field, "duplicate column %q; list it once", name)
		case d.Columns[at].StoredOnce():
		case d.Columns[at].Type.Base() != "" && !slices.Contains(slices.Concat(r.Groups, r.Sums, r.Means), d.Columns[at]):
			c.refuse(field, "column %q has type %s, and is not in the key; list only numbers, text, bools and key columns", name, d.Columns[at].Type)
		}
	}
	for i, column := range hourly.Columns {
		if hourly.Index(column.Name) < i {
			c.refuse("rollup", "the rollup would have two columns named %q, since it adds %s, NAME%s and NAME%s; rename one, or remove it from rollup", column.Name, SamplesColumn, MaxSuffix, CountSuffix)
		}
	}
	if longest := cmp.Or(d.Daily(), hourly).Table; len(longest) > MaxNameLength+len(DeltaSuffix) {
		c.refuse("rollup name", "the table %s would have too long a name; shorten the collector's", longest)
	}
	for _, other := range all {
		if other.TableName() == hourly.Table {
			c.refuse("rollup", "collector %q (%s) writes the table %q, which this rollup needs; give either another table", other.Name, other.Origin.where(), hourly.Table)
		} else if other.TableName() == d.TableName() && !slices.Equal(slices.Sorted(slices.Values(other.Rollup)), slices.Sorted(slices.Values(d.Rollup))) {
			c.refuse("rollup table", "collector %q (%s) also writes table %q; give both the same rollup", other.Name, other.Origin.where(), d.TableName())
		}
	}
}
