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
	"sync"
	"time"

	"github.com/tidemark/tidemark/storage"
	"github.com/tidemark/tidemark/storage/internal/query"
)

const checkpointRetry, checkpointPatience = 20 * time.Millisecond, time.Second

// Reclaim checkpoints, which DuckDB refuses while another transaction writes, so it holds new ones back for a moment.
// FORCE would hold them until a large run ends. Beside one, the space waits for the next automatic checkpoint.
func (b *backend) Reclaim(ctx context.Context, _ map[string]int64) error {
	conn, release, err := b.acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	b.gate.Lock()
	reopen := sync.OnceFunc(b.gate.Unlock)
	defer reopen()
	defer time.AfterFunc(checkpointPatience, reopen).Stop()
	for began := time.Now(); ; time.Sleep(checkpointRetry) {
		_, err = conn.ExecContext(context.WithoutCancel(ctx), "CHECKPOINT")
		if err = b.classify(b.noteOutgrown(err)); errors.Is(err, storage.ErrUnavailable) {
			return err
		} else if err == nil || ctx.Err() != nil || time.Since(began) > checkpointPatience {
			return nil
		}
	}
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

// Listing a table's blocks takes milliseconds, and tells little where most are part empty.
const smallStore = 32 << 20

// Measure counts each table's blocks. It takes a value as 8 bytes in a small store, and while it is only in the log.
func (b *backend) Measure(ctx context.Context, s storage.Session, tables []string) (sizes []storage.TableSize, err error) {
	bytes, from := "8 * estimated_size * column_count", "duckdb_tables()"
	if size, _ := b.Size(ctx); size > smallStore {
		segments := make([]string, len(tables))
		for i, table := range tables {
			segments[i] = fmt.Sprintf("SELECT %s AS name, block_id, len(additional_block_ids) AS more, count, persistent, segment_type FROM pragma_storage_info(%s)", literal(table), literal(storage.Quote(table)))
		}
		bytes, from = "coalesce(bytes, 0)", from+` LEFT JOIN (SELECT name,
			(count(DISTINCT block_id) FILTER (block_id >= 0) + coalesce(sum(more), 0)) * CAST(current_setting('default_block_size') AS bigint)
			+ 8 * coalesce(sum(count) FILTER (NOT persistent AND segment_type <> 'VALIDITY'), 0) AS bytes
			FROM (`+strings.Join(segments, " UNION ALL ")+") GROUP BY name) ON name = table_name"
	}
	sql := fmt.Sprintf("SELECT table_name, estimated_size, CAST(%s AS bigint) FROM %s WHERE database_name = current_database() AND table_name IN %s ORDER BY 1", bytes, from, query.Literals(tables))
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
