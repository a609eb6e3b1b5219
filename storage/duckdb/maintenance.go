//go:build cgo

package duckdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidemark/tidemark/storage"
	"github.com/tidemark/tidemark/storage/internal/query"
)

// Reclaim checkpoints. Rows that an open transaction can still see keep their space until a later checkpoint.
func (b *backend) Reclaim(ctx context.Context, _ map[string]int64) error {
	ctx, cancel := context.WithTimeout(ctx, storage.LongDeadline)
	defer cancel()
	conn, release, err := b.acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	if _, err = conn.ExecContext(ctx, "CHECKPOINT"); errors.Is(b.classify(err), storage.ErrUnavailable) {
		return b.classify(err)
	}
	return nil
}

func (b *backend) Size(context.Context) (int64, error) {
	info, err := os.Stat(b.path)
	if err != nil {
		return 0, err
	}
	if log, err := os.Stat(b.path + ".wal"); err == nil {
		return info.Size() + log.Size(), nil
	}
	return info.Size(), nil
}

// Measure counts each table's blocks. Rows that are only in the log so far are taken as 8 bytes a value.
func (*backend) Measure(ctx context.Context, s storage.Session, tables []string) (sizes []storage.TableSize, err error) {
	segments := make([]string, len(tables))
	for i, table := range tables {
		segments[i] = fmt.Sprintf("SELECT %s AS name, * FROM pragma_storage_info(%s)", literal(table), literal(storage.Quote(table)))
	}
	sql := `SELECT table_name, estimated_size, CAST(coalesce(bytes, 0) AS bigint) FROM duckdb_tables() LEFT JOIN (
		SELECT name, (count(DISTINCT block_id) FILTER (block_id >= 0) + coalesce(sum(len(additional_block_ids)), 0)) * CAST(current_setting('default_block_size') AS bigint)
			+ 8 * coalesce(sum(count) FILTER (NOT persistent AND segment_type <> 'VALIDITY'), 0) AS bytes
		FROM (` + strings.Join(segments, " UNION ALL ") + `) GROUP BY name) ON name = table_name
		WHERE database_name = current_database() AND table_name IN ` + query.Literals(tables) + ` ORDER BY 1`
	var size storage.TableSize
	err = s.Scan(ctx, storage.Statement{SQL: sql}, []any{&size.Table, &size.Rows, &size.Bytes}, func() error { sizes = append(sizes, size); return nil })
	return sizes, err
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// backupDir is the one folder in which the store's SQL may use files.
func (b *backend) backupDir() string { return b.path + ".backup" }

// Backup writes a database file. One statement copies all tables, and so from one snapshot.
func (b *backend) Backup(ctx context.Context, w io.Writer) error {
	select {
	case b.backups <- struct{}{}:
		defer func() { <-b.backups }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := os.Mkdir(b.backupDir(), 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(b.backupDir())
	path := filepath.Join(b.backupDir(), "copy.duckdb")
	if err := b.copyTo(ctx, path); err != nil {
		return fmt.Errorf("copying the store into %s, which needs as much free space as the store takes: %w", b.backupDir(), err)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

func (b *backend) copyTo(ctx context.Context, path string) (err error) {
	conn, release, err := b.acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	var store string
	if err := conn.QueryRowContext(ctx, "SELECT current_database()").Scan(&store); err != nil {
		return err
	}
	if _, err := conn.ExecContext(ctx, "ATTACH "+literal(path)+" AS _backup"); err != nil {
		return err
	}
	// The checkpoint leaves nothing in a log beside the file, and unlike DETACH's reports a full disk.
	_, err = conn.ExecContext(ctx, "COPY FROM DATABASE "+storage.Quote(store)+" TO _backup; CHECKPOINT _backup")
	_, detached := conn.ExecContext(context.WithoutCancel(ctx), "DETACH _backup")
	return errors.Join(err, detached)
}
