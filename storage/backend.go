package storage

import (
	"context"
	"io"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// Deadlines for one statement: a routine one, and one that may rewrite or scan a table.
const (
	Deadline     = 30 * time.Second
	LongDeadline = time.Hour
)

// Incoming is the name under which a statement reads its [Statement.Incoming] rows.
const Incoming = "_incoming"

// Backend is what differs between databases.
type Backend interface {
	Connect(ctx context.Context) (Session, error)
	// Indexes lists what a collector's table needs for look-ups, maxima and purges.
	Indexes(d *schemas.Declaration) []Index
	// Indexed is the form in which an index holds a key column, given as an SQL expression.
	Indexed(expression string, t schemas.Type) string
	// Prunes reports whether constant bounds let a look-up skip parts of a table. Elsewhere they only mislead the planner.
	Prunes(d *schemas.Declaration) bool
	// ReservedTablesSQL lists the names that the database would resolve to a table of its own.
	ReservedTablesSQL() string
	// Layout says how the database is to keep tables.
	Layout(ctx context.Context, s Session) (Layout, error)
	// Measure gives the rows and bytes of tables, in the order of their names.
	Measure(ctx context.Context, s Session, tables []string) ([]TableSize, error)

	Maintenance
}

// Maintenance is the part of a [Store] that its [Backend] does alone.
type Maintenance interface {
	// Query runs one statement of a user's, which can only read Tidemark's tables.
	Query(ctx context.Context, sql string, into Sink) error
	// Ask answers a question, which can only read Tidemark's tables.
	Ask(ctx context.Context, question Question, into Sink) error
	// Reclaim makes the space of purged rows free for new ones. It is told how many each table has lost.
	Reclaim(ctx context.Context, purged map[string]int64) error
	// Backup writes a copy of a prepared store as it was at one moment, while writes go on.
	Backup(ctx context.Context, w io.Writer) error
	// Size is the store's size in bytes.
	Size(ctx context.Context) (int64, error)
	Close() error
}

// Layout is how a database keeps the tables that grow.
type Layout interface {
	// Arrange gives the statements that go before and after the changes to tables, of which some have a column retyped.
	Arrange(ctx context.Context, s Session, tables []*schemas.Declaration, retyped []string) (before, after []string, err error)
}

// PlainLayout keeps tables as they are made.
type PlainLayout struct{}

func (PlainLayout) Arrange(context.Context, Session, []*schemas.Declaration, []string) (before, after []string, err error) {
	return nil, nil, nil
}

// Index is a named CREATE INDEX statement.
type Index struct{ Name, SQL string }

// Session is one connection. Outside a transaction each statement commits alone.
// Errors that are the database's own failure wrap [ErrUnavailable].
type Session interface {
	// Begin starts a transaction with those of the locks that are free, and returns the rest.
	Begin(ctx context.Context, locks []Lock) (busy []Lock, err error)
	// Exec returns the number of rows changed.
	Exec(ctx context.Context, statement Statement) (int64, error)
	// Scan fills into and calls each for every row.
	Scan(ctx context.Context, statement Statement, into []any, each func() error) error
	// Append adds rows. The segments have the same columns.
	Append(ctx context.Context, table string, segments []Segment) error
	Commit(ctx context.Context) error
	// Close rolls back whatever has not committed.
	Close()
}

// Statement is SQL and its values. Text reaches a database only as Incoming rows, never inside SQL.
type Statement struct {
	SQL      string
	Incoming *rows.Batch
	// Long gives the statement [LongDeadline].
	Long bool
	// Bounded says that constants pick the few rows to join. A planner may take them for one, and loop over Incoming for each.
	Bounded bool
}

// Segment is rows to append.
type Segment struct {
	// Shared, if set, has one row, whose values start every row of the segment.
	Shared *rows.Batch
	Batch  *rows.Batch
	// Verdicts, if set, select the rows.
	Verdicts []watermark.Verdict
}

// Has reports whether the segment includes a row of its batch.
func (s *Segment) Has(row int) bool { return s.Verdicts == nil || s.Verdicts[row].Stored() }

// Names lists the segment's columns.
func (s *Segment) Names() []string {
	var names []string
	for _, b := range []*rows.Batch{s.Shared, s.Batch} {
		for i := 0; b != nil && i < len(b.Vectors); i++ {
			names = append(names, b.Vectors[i].Name)
		}
	}
	return names
}
