// Package storage keeps collected rows and their checkpoints.
//
// A run's rows, checkpoint and log line commit together or not at all. Start at [Store].
// Its SQL is written once, here; packages duckdb and postgres are the two [Backend]s,
// and package storetest is the suite that both pass.
package storage

import (
	"context"
	"errors"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// Store is where rows and checkpoints live. Every statement has a deadline.
type Store interface {
	// Verify reports, as [schemas.Faults], the changes that stored tables cannot take. It writes nothing.
	Verify(ctx context.Context, collectors []*schemas.Declaration) error
	// Prepare brings the store's format and the collectors' tables up to date, all or nothing.
	// It makes those of the views whose tables exist.
	Prepare(ctx context.Context, collectors []*schemas.Declaration, servers []string, views ...View) error
	// Rehearse gives a view of the store as Prepare would leave it. It looks rows up, but writes nothing.
	Rehearse(ctx context.Context, collectors []*schemas.Declaration) (Store, error)
	// Servers gives the id of every server that the store has ever been prepared for.
	Servers(ctx context.Context) (map[string]int64, error)
	// Census gives the declarations of every collector table: each collector's last, and those for tables that it has left.
	Census(ctx context.Context) (last, former []*schemas.Declaration, err error)

	// Checkpoints reads a collector's checkpoints on one server, by database, in one statement.
	Checkpoints(ctx context.Context, server int64, collector string) (map[string]Checkpoint, error)
	// Maxima is rule 1's read, in one statement. The database "" stands for the whole server.
	Maxima(ctx context.Context, rule *watermark.Rule, server int64, databases []string, horizon watermark.Clock) ([]watermark.Maxima, error)
	// Texts lists the hashes of the newest texts that a table has for a server, up to a limit, by column.
	Texts(ctx context.Context, table string, server int64, limit int) (map[string][]int64, error)
	// Statuses says how every stream last did.
	Statuses(ctx context.Context) ([]Status, error)

	// Begin starts a transaction that holds those of the locks that no other holds. It returns the rest.
	Begin(ctx context.Context, locks []Lock) (tx Tx, busy []Lock, err error)

	Retention
	Leases
	Alerts
	Maintenance
}

// Sink takes a query's result. A batch is good only during the call.
type Sink interface {
	Start(columns []schemas.Column) error
	Write(*rows.Batch) error
}

// Tx is a transaction. It may write only to the tables and servers whose locks it holds.
type Tx interface {
	// Resolve looks up the parts' unsure rows and settles their verdicts in place (rule 6).
	// Two parts of one stream must not hold the same row.
	Resolve(ctx context.Context, rule *watermark.Rule, parts []Part) error
	// Write stores the rows that resolved parts mark as new or as replacing.
	Write(ctx context.Context, rule *watermark.Rule, parts []Part) error
	// Save records checkpoints and log lines. It returns [ErrStale] if any version has moved on.
	Save(ctx context.Context, records []Record) error
	// DeleteUnusedTexts removes a table's texts of one server from before a time to which no row refers.
	// It needs that table's lock, and raises the version of its writers' streams if it removes any.
	DeleteUnusedTexts(ctx context.Context, writer *schemas.Declaration, server int64, before time.Time) (int64, error)
	RetentionTx
	// Commit makes the transaction durable. After an error it may or may not have.
	Commit(ctx context.Context) error
	// Close rolls back whatever has not committed, and frees the locks.
	Close()
}

// Errors that callers act on.
var (
	ErrStale = errors.New("the checkpoint changed during the run, by an import, a purge, a rewind or another host")
	// ErrUnavailable wraps a failure of the store itself, and not of what was written.
	ErrUnavailable = errors.New("the store is unavailable")
	ErrLocked      = errors.New("another process holds the store")
	ErrEmpty       = errors.New("the store is empty; start `tidemark run` or `tidemark collect` first")
)

// Lock keeps writes to one table for one server from overlapping.
type Lock struct {
	Table  string
	Server int64
}

// Stream is one collector on one server and, where it fans out, one database.
type Stream struct {
	Server              int64
	Collector, Database string
}

// Checkpoint is all that a stream's next run needs.
type Checkpoint struct {
	Version   int64
	Position  watermark.Position
	State     []byte // the plugin's
	Baselines watermark.Baselines
	Rebased   bool      // the baselines' Base has changed, and so Save writes it
	Committed time.Time // the collection time of the last committed run
	Failing   bool      // its last run failed; Save does not write this
}

// NewCheckpoint is the checkpoint of a stream that has none stored.
func NewCheckpoint() Checkpoint { return Checkpoint{Position: watermark.Start()} }

// Part is a batch on its way into a collector's table.
type Part struct {
	watermark.Sifted
	Server int64
	// At is the rows' collection time. It is zero if the batch ends in a collection_time column.
	At time.Time
}

// Record is a change to one stream. A failed run has no checkpoint, and an import or a purge no run.
type Record struct {
	Stream
	// Checkpoint holds the version that was read. Save stores it with the next.
	Checkpoint *Checkpoint
	Run        *Run
}

// Run is a line of collection_log.
type Run struct {
	At                   time.Time
	Duration             time.Duration
	Status               schemas.Class
	Failed               bool
	RowsRead, RowsStored int64
	// RowsDropped counts the rows of earlier runs that were lost while the store was down.
	RowsDropped int64
	Message     string
	// Report is for `explain`. If empty, the last one stays.
	Report string
}

// Status is how a stream last did.
type Status struct {
	Stream
	Position    watermark.Position
	LastSuccess time.Time
	// Last is its last run, if any. RowsDropped is the total over all runs.
	Last Run
}
