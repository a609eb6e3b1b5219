package storage

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/schemas"
)

// tablePlan is the changes that bring the stored tables to a set of declarations.
type tablePlan struct {
	session
	tables   map[string]map[string]schemas.Type // as the statements so far leave them
	created  map[string]bool
	census   []*schemas.Declaration
	former   []*schemas.Declaration
	reserved []string
	views    []string
	hourly   []string // the rollups' tables

	statements []string
	changed    []*schemas.Declaration
	retyped    []string // tables
	restarted  []string // collectors whose checkpoints go
	faults     schemas.Faults
}

func (c session) planTables(ctx context.Context, collectors []*schemas.Declaration) (*tablePlan, error) {
	p := &tablePlan{session: c, created: map[string]bool{}}
	format, err := c.format(ctx)
	if err == nil && format > 0 {
		p.census, p.former, err = c.census(ctx)
	}
	if err == nil {
		p.tables, err = c.tables(ctx)
	}
	if err == nil {
		p.reserved, err = list[string](ctx, c, Statement{SQL: c.backend.ReservedTablesSQL()})
	}
	if err == nil {
		p.views, err = list[string](ctx, c, Statement{SQL: "SELECT CAST(table_name AS text) FROM information_schema.tables WHERE table_type = 'VIEW' AND " + ownSchema})
	}
	if err == nil && p.tables[RollupsTable] != nil {
		p.hourly, err = list[string](ctx, c, Statement{SQL: hourlyTablesSQL})
	}
	if err == nil && p.tables[StretchesTable] == nil {
		p.startRollup(LogTable, stretches)
	}
	for i := 0; err == nil && i < len(collectors); i++ {
		err = p.add(ctx, collectors[i])
	}
	if err == nil {
		err = limit(ctx, false, func(ctx context.Context) error { return p.arrange(ctx, collectors) })
	}
	if err != nil {
		return nil, err
	}
	return p, p.faults.Err()
}

// arrange adds what the database's layout needs, for new tables and for those from before it had that layout.
func (p *tablePlan) arrange(ctx context.Context, collectors []*schemas.Declaration) error {
	growing := []*schemas.Declaration{theLog, stretches}
	for _, d := range collectors {
		if find(growing, func(other *schemas.Declaration) bool { return other.TableName() == d.TableName() }) != nil {
			continue
		}
		growing = append(append(growing, d), d.RollupTables()...)
	}
	layout, err := p.backend.Layout(ctx, p.raw)
	if err != nil {
		return err
	}
	before, after, err := layout.Arrange(ctx, p.raw, growing, p.retyped)
	p.statements = slices.Concat(before, p.statements, after)
	return err
}

var catalogTypes = map[string]schemas.Type{
	"boolean": schemas.Bool, "bigint": schemas.Int64, "double": schemas.Float64, "double precision": schemas.Float64,
	"text": schemas.Text, "varchar": schemas.Text, "bytea": schemas.Bytes, "blob": schemas.Bytes,
	"timestamp": schemas.Timestamp, "timestamp without time zone": schemas.Timestamp, "timestamp with time zone": schemas.TimestampTZ,
}

func (c session) tables(ctx context.Context) (map[string]map[string]schemas.Type, error) {
	const sql = `SELECT CAST(table_name AS text), CAST(column_name AS text), lower(data_type),
		CAST(coalesce(numeric_precision, 0) AS bigint), CAST(coalesce(numeric_scale, 0) AS bigint)
		FROM information_schema.columns WHERE ` + ownSchema
	tables := map[string]map[string]schemas.Type{}
	var table, column, name string
	var precision, scale int
	return tables, c.scan(ctx, Statement{SQL: sql}, []any{&table, &column, &name, &precision, &scale}, func() error {
		t, known := catalogTypes[name]
		if !known {
			t = schemas.Type(name)
		}
		if name == "numeric" || strings.HasPrefix(name, "decimal") {
			t = schemas.DecimalOf(precision, scale)
		}
		if tables[table] == nil {
			tables[table] = map[string]schemas.Type{}
		}
		tables[table][column] = t
		return nil
	})
}

func (p *tablePlan) do(format string, args ...any) {
	p.statements = append(p.statements, fmt.Sprintf(format, args...))
}

func (p *tablePlan) add(ctx context.Context, d *schemas.Declaration) error {
	table, planned := d.TableName(), len(p.statements)
	stored := p.tables[table]
	before := find(p.census, func(old *schemas.Declaration) bool { return old.Name == d.Name })
	writer := before // the declaration that the table's rows were stored under
	if writer == nil || writer.TableName() != table {
		writer = find(slices.Concat(p.census, p.former), func(old *schemas.Declaration) bool { return old.TableName() == table })
	}
	switch {
	case slices.Contains(p.reserved, table):
		p.faults = append(p.faults, d.Fault(fmt.Sprintf("the store's database has a system table named %q, which would hide this one; add table: with another name", table), "name"))
		return nil
	case stored == nil:
		p.create(d)
	case slices.Contains(p.views, table), slices.Contains(p.hourly, table):
		p.faults = append(p.faults, d.Fault(fmt.Sprintf("the store has a view or a rollup named %q; add table: with another name", table), "name"))
		return nil
	case stored[schemas.ServerIDColumn] != schemas.Int64 || stored[schemas.CollectionTimeColumn] != schemas.TimestampTZ:
		p.faults = append(p.faults, d.Fault(fmt.Sprintf("the store has a table %q that is not Tidemark's; add table: with another name", table), "name"))
		return nil
	case !p.created[table]:
		if err := p.alter(ctx, d, writer); err != nil {
			return err
		}
	}
	if err := p.keepMarksTrue(ctx, d, before, writer); err != nil {
		return err
	}
	if len(p.statements) > planned || !sameDeclaration(before, d) {
		p.changed = append(p.changed, d)
		for _, index := range p.backend.Indexes(d) {
			p.do("%s", index.SQL)
		}
	}
	return p.addRollup(ctx, d)
}

func (p *tablePlan) create(d *schemas.Declaration) {
	table := d.TableName()
	p.do("CREATE TABLE %s (server_id bigint NOT NULL, collection_time timestamptz NOT NULL, %s)", Quote(table), Definitions(d.StoredColumns()))
	p.tables[table] = map[string]schemas.Type{schemas.ServerIDColumn: schemas.Int64, schemas.CollectionTimeColumn: schemas.TimestampTZ}
	p.created[table] = true
}

// alter adds columns, and changes a type where no value is lost. A column that is no longer declared stays.
func (p *tablePlan) alter(ctx context.Context, d, writer *schemas.Declaration) error {
	table := d.TableName()
	stored := p.tables[table]
	retypes := slices.ContainsFunc(d.StoredColumns(), func(c schemas.Column) bool {
		return stored[c.Name] != "" && stored[c.Name] != c.Type.Canonical()
	})
	if retypes {
		p.retyped = append(p.retyped, table)
	}
	if writer != nil {
		for _, index := range p.backend.Indexes(writer) {
			if retypes || !slices.Contains(p.backend.Indexes(d), index) {
				p.do("DROP INDEX IF EXISTS %s", Quote(index.Name))
			}
		}
	}
	for i, column := range d.StoredColumns() {
		name, was, now := Quote(column.Name), stored[column.Name], column.Type.Canonical()
		switch stored[column.Name] = now; {
		case was == now:
		case was == "":
			p.do("ALTER TABLE %s ADD COLUMN %s %s", Quote(table), name, SQLType(now))
		case widens(was, now):
			p.do("ALTER TABLE %s ALTER COLUMN %s TYPE %s", Quote(table), name, SQLType(now))
		default:
			used, err := p.anyRow(ctx, table, name+" IS NOT NULL")
			if err != nil {
				return err
			}
			if p.do("ALTER TABLE %s ALTER COLUMN %s TYPE %s USING NULL", Quote(table), name, SQLType(now)); used {
				p.faults = append(p.faults, d.Fault(fmt.Sprintf("column %q of table %q holds %s values, which type %s cannot take without loss; keep the type, give the column a new name, or add table: with a new name",
					column.Name, table, was, now), fmt.Sprintf("columns[%d].type", i)))
			}
		}
	}
	return nil
}

func widens(from, to schemas.Type) bool {
	precision, scale, ok := to.Digits()
	if from == schemas.Int64 {
		from = schemas.DecimalOf(19, 0)
	}
	oldPrecision, oldScale, wasDecimal := from.Digits()
	return ok && wasDecimal && scale >= oldScale && precision-scale >= oldPrecision-oldScale
}

func (p *tablePlan) anyRow(ctx context.Context, table, where string) (bool, error) {
	found, err := list[bool](ctx, p.session, Statement{SQL: fmt.Sprintf("SELECT true FROM %s WHERE %s LIMIT 1", Quote(table), where), Long: true})
	return len(found) > 0, err
}

// redefined names a field whose change would leave stored rows unrecognised, or a mark in the wrong frame.
func redefined(old, d *schemas.Declaration) (field, was string) {
	switch {
	case old == nil:
	case old.Kind != d.Kind:
		return "kind", string(old.Kind)
	case old.Watermark.Column != d.Watermark.Column || old.TypeOf(old.Watermark.Column) != d.TypeOf(d.Watermark.Column):
		return "watermark.column", old.Watermark.Column + " of type " + string(old.TypeOf(old.Watermark.Column))
	case old.Watermark.UTCTwin != "" && old.Watermark.UTCTwin != d.Watermark.UTCTwin:
		return "watermark.utc_twin", old.Watermark.UTCTwin
	case old.PerDatabase != d.PerDatabase && d.Kind.Watermarked():
		return "per_database", old.PerDatabase
	}
	return "", ""
}

func (p *tablePlan) keepMarksTrue(ctx context.Context, d, before, writer *schemas.Declaration) error {
	if field, was := redefined(writer, d); field != "" && !p.created[d.TableName()] {
		used, err := p.anyRow(ctx, d.TableName(), "true")
		if err != nil {
			return err
		}
		if used {
			p.faults = append(p.faults, d.Fault(fmt.Sprintf("the rows in table %q were stored when this was %q, and would be lost or stored again; change it back, or add table: with a new name", d.TableName(), was), field))
		}
	}
	own := "collector = " + nameLiteral(d.Name)
	switch field, _ := redefined(before, d); {
	case before == nil:
	case field != "" || before.TableName() != d.TableName(): // the marks are of other rows
		p.do("DELETE FROM checkpoints WHERE %s", own)
		p.restarted = append(p.restarted, d.Name)
	case before.SecondWriter && !d.SecondWriter: // the other writer's last rows may be later than any we know of
		p.do("UPDATE checkpoints SET latest = %d, version = version + 1 WHERE %s", int64(math.MaxInt64), own)
	}
	return nil
}
