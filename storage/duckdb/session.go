//go:build cgo

package duckdb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/storage"
)

type session struct {
	*backend
	conn    *sql.Conn
	release func()

	held          []storage.Lock
	inTransaction bool
	// After a failed statement DuckDB's COMMIT reports success and discards the transaction.
	failed error
}

func (s *session) fail(err error) error {
	if err = s.classify(s.noteOutgrown(err)); err != nil && s.failed == nil {
		s.failed = err
	}
	return err
}

// Begin takes the locks before the snapshot, so that it sees what their last holders wrote.
func (s *session) Begin(ctx context.Context, locks []storage.Lock) (busy []storage.Lock, err error) {
	s.locksMu.Lock()
	for _, lock := range locks {
		if !s.locks[lock] {
			s.locks[lock], s.held = true, append(s.held, lock)
		} else if !slices.Contains(s.held, lock) {
			busy = append(busy, lock)
		}
	}
	s.locksMu.Unlock()
	_, err = s.conn.ExecContext(ctx, "BEGIN")
	s.inTransaction = true
	return busy, s.fail(err)
}

func (s *session) stage(ctx context.Context, incoming *rows.Batch) error {
	if incoming == nil {
		return nil
	}
	if _, err := s.conn.ExecContext(ctx, "CREATE OR REPLACE TEMPORARY TABLE "+storage.Incoming+" ("+storage.Definitions(incoming.Columns())+")"); err != nil {
		return err
	}
	return s.append(ctx, "temp", storage.Incoming, []storage.Segment{{Batch: incoming}})
}

func (s *session) Exec(ctx context.Context, statement storage.Statement) (int64, error) {
	if err := s.stage(ctx, statement.Incoming); err != nil {
		return 0, s.fail(err)
	}
	result, err := s.conn.ExecContext(ctx, statement.SQL)
	if err != nil {
		return 0, s.fail(err)
	}
	return result.RowsAffected()
}

func (s *session) Scan(ctx context.Context, statement storage.Statement, into []any, each func() error) error {
	if err := s.stage(ctx, statement.Incoming); err != nil {
		return s.fail(err)
	}
	result, err := s.conn.QueryContext(ctx, statement.SQL)
	if err != nil {
		return s.fail(err)
	}
	defer result.Close()
	for err == nil && result.Next() {
		if err = result.Scan(into...); err == nil {
			err = each()
		}
	}
	return s.fail(errors.Join(err, result.Err()))
}

func (s *session) Append(ctx context.Context, table string, segments []storage.Segment) error {
	return s.fail(s.append(ctx, "", table, segments))
}

func (s *session) append(ctx context.Context, catalog, table string, segments []storage.Segment) error {
	return s.conn.Raw(func(conn any) error {
		names := segments[0].Names()
		appender, err := duckdb.NewAppenderWithColumns(conn.(driver.Conn), catalog, "main", table, names)
		if err != nil {
			return err
		}
		values := make([]driver.Value, len(names))
		for i := 0; err == nil && i < len(segments); i++ {
			err = appendSegment(appender, &segments[i], values)
		}
		return errors.Join(err, appender.CloseWithCancel(ctx))
	})
}

func appendSegment(appender *duckdb.Appender, segment *storage.Segment, values []driver.Value) error {
	vectors := segment.Batch.Vectors
	shared := len(values) - len(vectors)
	for c := range shared {
		values[c] = valueAt(&segment.Shared.Vectors[c], 0)
	}
	for row := range segment.Batch.Len() {
		if !segment.Has(row) {
			continue
		}
		for c := range vectors {
			values[shared+c] = valueAt(&vectors[c], row)
		}
		if err := appender.AppendRow(values...); err != nil {
			return err
		}
	}
	return nil
}

func valueAt(v *rows.Vector, row int) driver.Value {
	if v.IsNull(row) {
		return nil
	}
	switch v.Kind {
	case rows.Bool:
		return v.Word(row) != 0
	case rows.Int64:
		return v.Word(row)
	case rows.Float64:
		return v.Float(row)
	case rows.Decimal:
		return duckdb.Decimal{Width: uint8(v.Precision), Scale: uint8(v.Scale), Value: v.Decimal(row).BigInt()}
	case rows.Text:
		text := v.Bytes(row)
		return unsafe.String(unsafe.SliceData(text), len(text)) // the appender copies it at once
	case rows.Bytes:
		return append([]byte{}, v.Bytes(row)...) // never nil, which would be NULL
	}
	return v.Time(row)
}

func (s *session) Commit(ctx context.Context) error {
	if s.failed != nil {
		return s.failed
	}
	_, err := s.conn.ExecContext(ctx, "COMMIT")
	s.inTransaction = err != nil
	return s.fail(err)
}

func (s *session) Close() {
	if s.inTransaction {
		if _, err := s.conn.ExecContext(context.Background(), "ROLLBACK"); err != nil {
			_ = s.classify(err)
			_ = s.conn.Raw(func(any) error { return driver.ErrBadConn }) // discards the connection, whatever state it is in
		}
	}
	s.release()
	s.locksMu.Lock()
	defer s.locksMu.Unlock()
	for _, lock := range s.held {
		delete(s.locks, lock)
	}
}
