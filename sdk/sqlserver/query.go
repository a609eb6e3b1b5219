package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/internal/fanout"
)

//go:embed describe.sql
var describeSQL string

// Collector makes a collector that runs the declaration's query, as a collector file does.
// With per_database it fans out over every user database.
func Collector(d sdk.Declaration) sdk.Collector { return Tailoring{}.Collector(d) }

// Tailoring is what a plugin can ask of a collector with a query, beyond what a collector file can say.
type Tailoring struct {
	// ServerWide makes a per_database collector fan out on Azure SQL Database alone. Elsewhere its query fills the column.
	ServerWide bool
	// SystemDatabases adds master, msdb and tempdb to those that it fans out over.
	SystemDatabases bool
	// Masked lists the columns that hold captured SQL, which goes through [Mask].
	Masked []string
}

// Collector is [Collector] with the tailoring.
func (t Tailoring) Collector(d sdk.Declaration) sdk.Collector {
	f := &file{d, t}
	return sdk.Collector{Declaration: d, Collect: f.collect, Probe: f.probe, Statements: f.statements, Grants: Grants(&d), Faults: UnknownGrants(&d)}
}

// file is a collector with a query.
type file struct {
	sdk.Declaration
	Tailoring
}

func (f *file) statements(version string) []sdk.Statement {
	d := DetailFor(version)
	return d.Review(f.Requires, Statement(f.Name, f.queryFor(d).rolledBack()))
}

// choose holds a session to what the file requires, and picks its query.
func (f *file) choose(ctx context.Context, s *Session) (*query, error) {
	if len(f.Variants) == 0 && reflect.ValueOf(f.Requires).IsZero() {
		return f.queryFor(Detail{}), nil
	}
	d, err := s.Require(ctx, f.Requires)
	return f.queryFor(d), err
}

// query is a declaration's query with the parameters that it uses.
type query struct {
	sql    string
	params []sdk.Column
	caps   []int
}

func (f *file) queryFor(detail Detail) *query {
	d := f.Declaration
	d.Query = d.QueryFor(detail.Target())
	scanned := d.ScanQuery()
	q := &query{caps: scanned.Caps}
	var text strings.Builder
	at, used := 0, map[string]bool{}
	for _, p := range scanned.Parameters {
		text.WriteString(d.Query[at:p.Start] + "@" + p.Name) // in lower case, for servers that tell the cases apart
		at, used[p.Name] = p.End, true
	}
	q.sql = text.String() + d.Query[at:]
	q.params = slices.DeleteFunc(d.Parameters(), func(p sdk.Column) bool { return !used[p.Name] })
	return q
}

// rolledBack undoes whatever the query writes, since SQL Server has no read-only transaction.
func (q *query) rolledBack() string {
	return "BEGIN TRANSACTION;\n" + q.sql + "\n;IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION;\n"
}

func (q *query) args(run *sdk.Run) []sql.NamedArg {
	args := make([]sql.NamedArg, len(q.params))
	for i, p := range q.params {
		value := run.Parameter(p)
		// A column without an offset counts as UTC beside a datetimeoffset, which is what timestamptz means.
		if t, ok := value.(time.Time); ok && p.Type == schemas.Timestamp {
			value = DateTime2(Inclusive(t))
		} else if ok {
			value = Inclusive(t)
		}
		args[i] = sql.Named(p.Name, value)
	}
	return args
}

func (f *file) collect(ctx context.Context, run *sdk.Run) error {
	return fanout.Collect(run, missingTable, func() error {
		return Read(ctx, run, func(s *Session) error {
			q, err := f.choose(ctx, s)
			if err != nil {
				return err
			}
			err = s.Query(ctx, q.rolledBack(), func(rows *Rows) error {
				if err := rows.Copy(run, f.Masked...); err != nil || rows.ended {
					return err
				}
				return sdk.Errorf(sdk.Data, "the query returned more than one result; join them with UNION ALL, or make a collector of each")
			}, q.args(run)...)
			if slices.Contains(q.caps, run.RowCount()) {
				run.SetCapped()
			}
			return err
		})
	})
}

func missingTable(err error) error {
	if raised, ok := errors.AsType[*Error](err); ok && raised.Number == invalidObject {
		return raised
	}
	return nil
}

func (f *file) probe(ctx context.Context, probe *sdk.Probe) (sdk.Plan, error) {
	detail, planned := DetailOf(probe), f.Declaration
	if err := detail.Meets(f.Requires); err != nil {
		return sdk.Plan{}, err
	}
	if f.ServerWide && detail.Platform() != OnAzureDB {
		planned.PerDatabase = ""
	}
	databases := detail.AllDatabases()
	if f.SystemDatabases && detail.Platform() != OnAzureDB {
		databases = append(databases, "master", "msdb", "tempdb") // a connection to model would block CREATE DATABASE
	}
	return fanout.Plan(probe, &planned, databases, missingTable, func(database string) error {
		return Inspect(ctx, probe, database, func(s *Session) error { return f.try(ctx, s) })
	})
}

var parameterTypes = map[schemas.Type]string{
	schemas.Bool: "bit", schemas.Int64: "bigint", schemas.Timestamp: "datetime2", schemas.TimestampTZ: "datetimeoffset",
}

// try checks the query's columns and permissions without running it.
func (f *file) try(ctx context.Context, s *Session) error {
	q, err := f.choose(ctx, s)
	if err != nil {
		return err
	}
	var parameters, names []string
	for _, p := range q.params {
		parameters = append(parameters, "@"+p.Name+" "+parameterTypes[p.Type])
	}
	type column struct {
		Name, ErrorMessage string
		ErrorNumber        int64
	}
	var fault *Error
	err = s.Query(ctx, describeSQL, func(rows *Rows) error {
		return Each(rows, func(c column) error {
			if names = append(names, c.Name); c.ErrorNumber != 0 && fault == nil {
				fault = &Error{Number: int32(c.ErrorNumber), Message: c.ErrorMessage}
			}
			return nil
		})
	}, sql.Named("query", q.sql), sql.Named("parameters", strings.Join(parameters, ", ")))
	switch {
	case err != nil:
		return err
	case fault == nil:
		_, err = rows.Match(&f.Declaration, s.database, names)
		return err
	case fault.Number/100 == 115 || strings.Contains(fault.Message, "'#"):
		return nil // the server cannot foresee the result of dynamic SQL or a #table
	}
	return s.classed(ctx, fault)
}
