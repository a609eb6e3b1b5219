package schemas

import (
	"fmt"
	"slices"
)

// The names in and of an hourly rollup.
const (
	HourlySuffix  = "_hourly"
	SamplesColumn = "samples"
	MaxSuffix     = "_max"
	CountSuffix   = "_count"
)

// Rollup is what an hourly rollup does with each column that a declaration lists for it.
type Rollup struct{ Groups, Sums, Means []Column }

// RollupColumns sorts the listed columns by what is done with them.
func (d *Declaration) RollupColumns() (r Rollup) {
	for _, c := range d.Columns {
		switch base := c.Type.Base(); {
		case !slices.Contains(d.Rollup, c.Name):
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
	return &Declaration{Name: d.Name, Table: d.TableName() + HourlySuffix, Kind: Snapshot, Columns: columns, Origin: d.Origin}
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
			c.refuse(field, "column %q is stored once, apart from the rows; remove it from rollup", name)
		case d.Columns[at].Type.Base() != "" && !slices.Contains(slices.Concat(r.Groups, r.Sums, r.Means), d.Columns[at]):
			c.refuse(field, "column %q has type %s, and is not in the key; list only numbers, text, bools and key columns", name, d.Columns[at].Type)
		}
	}
	for i, column := range hourly.Columns {
		if hourly.Index(column.Name) < i {
			c.refuse("rollup", "the rollup would have two columns named %q, since it adds %s, NAME%s and NAME%s; rename one, or remove it from rollup", column.Name, SamplesColumn, MaxSuffix, CountSuffix)
		}
	}
	if len(hourly.Table) > MaxNameLength+len(DeltaSuffix) {
		c.refuse("rollup name", "the table %s would have too long a name; shorten the collector's", hourly.Table)
	}
	for _, other := range all {
		if other.TableName() == hourly.Table {
			c.refuse("rollup", "collector %q (%s) writes the table %q, which this rollup needs; give either another table", other.Name, other.Origin.where(), hourly.Table)
		} else if other.TableName() == d.TableName() && !slices.Equal(slices.Sorted(slices.Values(other.Rollup)), slices.Sorted(slices.Values(d.Rollup))) {
			c.refuse("rollup table", "collector %q (%s) also writes table %q; give both the same rollup", other.Name, other.Origin.where(), d.TableName())
		}
	}
}
