//go:build cgo

package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// By default DuckDB downloads extensions, and holds five row groups of a large run before it writes any.
const settings = "?autoinstall_known_extensions=false&autoload_known_extensions=false&write_buffer_row_group_count=1"

// Open opens the store in a file, which it makes if need be. It returns [storage.ErrLocked] while another process has it.
func Open(ctx context.Context, path string) (storage.Store, error) {
	if strings.ContainsAny(path, "?") {
		return nil, fmt.Errorf("DuckDB cannot open %s, because of the question mark; choose another data_dir", path)
	}
	b := &backend{path: path, locks: map[storage.Lock]bool{}, backups: make(chan struct{}, 1)}
	if err := b.open(ctx); err != nil {
		return nil, err
	}
	return storage.Open(ctx, b)
}

type backend struct {
	path    string
	backups chan struct{} // full while one is being made

	// Each connection holds a read lock, so that reopening waits for them all.
	dbMu sync.RWMutex
	db   *sql.DB
	// After a fatal error, such as a full disk at a checkpoint, DuckDB refuses all work until it is reopened.
	broken atomic.Bool

	gate sync.RWMutex // shut to new sessions before a checkpoint

	locksMu sync.Mutex
	locks   map[storage.Lock]bool
}

func (b *backend) open(ctx context.Context) error {
	connector, err := duckdb.NewConnector(b.path+settings+b.memorySetting(), nil)
	if err != nil {
		if text := err.Error(); strings.Contains(text, "Could not set lock") || strings.Contains(text, "used by another process") {
			return fmt.Errorf("%w: %s", storage.ErrLocked, b.path)
		}
		return fmt.Errorf("%w: cannot open %s: %w", storage.ErrUnavailable, b.path, b.noteOutgrown(err))
	}
	db := sql.OpenDB(connector)
	db.SetMaxIdleConns(4)
	lockdown := "SET enable_external_access = false; SET GLOBAL TimeZone = 'UTC'; SET lock_configuration = true"
	if b.path != "" {
		lockdown = "SET allowed_directories = [" + literal(b.backupDir()) + "]; " + lockdown
		_ = os.RemoveAll(b.backupDir()) // a killed host's
	}
	if _, err := db.ExecContext(ctx, lockdown); err != nil {
		return errors.Join(err, db.Close())
	}
	b.db = db
	return nil
}

// acquire lends a connection until release is called.
func (b *backend) acquire(ctx context.Context) (conn *sql.Conn, release func(), err error) {
	if err := b.mend(ctx); err != nil {
		return nil, nil, err
	}
	b.dbMu.RLock()
	if conn, err = b.db.Conn(ctx); err != nil {
		b.dbMu.RUnlock()
		return nil, nil, fmt.Errorf("%w: %w", storage.ErrUnavailable, err)
	}
	return conn, func() { _ = conn.Close(); b.dbMu.RUnlock() }, nil
}

func (b *backend) mend(ctx context.Context) error {
	if !b.broken.Load() {
		return nil
	}
	// Waiting for the lock would block a caller that holds a connection and wants a second.
	if !b.dbMu.TryLock() {
		return fmt.Errorf("%w: it is being reopened after a fatal error", storage.ErrUnavailable)
	}
	defer b.dbMu.Unlock()
	if !b.broken.Load() {
		return nil
	}
	_ = b.db.Close() // it has failed already
	err := b.open(ctx)
	b.broken.Store(err != nil)
	return err
}

// classify tells a failure of the database from a fault in what was sent to it.
func (b *backend) classify(err error) error {
	if err == nil || errors.Is(err, storage.ErrUnavailable) {
		return err
	}
	switch text := err.Error(); {
	case strings.Contains(text, "FATAL") || strings.Contains(text, "has been invalidated"):
		b.broken.Store(true)
	case !strings.Contains(text, "IO Error") && !strings.Contains(text, "Could not write") && !strings.Contains(text, "Out of Memory"):
		return err
	}
	return fmt.Errorf("%w: %w", storage.ErrUnavailable, err)
}

func (b *backend) Connect(ctx context.Context) (storage.Session, error) {
	b.gate.RLock()
	conn, release, err := b.acquire(ctx)
	b.gate.RUnlock()
	if err != nil {
		return nil, err
	}
	return &session{backend: b, conn: conn, release: release}, nil
}

func (b *backend) Close() error {
	b.dbMu.Lock()
	defer b.dbMu.Unlock()
	return b.db.Close()
}

func (*backend) Layout(context.Context, storage.Session) (storage.Layout, error) {
	return storage.PlainLayout{}, nil
}

// Indexes is empty: each row group keeps its columns' ranges, and rows arrive in time order.
func (*backend) Indexes(*schemas.Declaration) []storage.Index { return nil }

func (*backend) Prunes(*schemas.Declaration) bool { return true }

func (*backend) Indexed(expression string, _ schemas.Type) string { return expression }

// ReservedTablesSQL lists none: the store's own schema comes first in the search path.
func (*backend) ReservedTablesSQL() string { return "SELECT '' WHERE false" }
