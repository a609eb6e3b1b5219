package postgres

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tidemark/tidemark/storage"
)

type session struct {
	conn *pgxpool.Conn
	pg   *pgconn.PgConn
	host int32 // the process's id in tidemark_hosts, or 0
	// settings is what the database's extension needs in each transaction.
	settings string
}

// classify tells a failure of the database from a fault in what was sent to it.
func (s *session) classify(err error) error {
	if err == nil {
		return nil
	}
	code := sqlState(err)
	// Connection, resources (a full disk), shutdown, I/O, and a standby after a failover.
	if s.pg.IsClosed() || slices.Contains([]string{"08", "53", "57", "58"}, code[:min(2, len(code))]) || code == "25006" {
		return fmt.Errorf("%w: %w", storage.ErrUnavailable, err)
	}
	return err
}

func sqlState(err error) string {
	if pgErr, answered := errors.AsType[*pgconn.PgError](err); answered {
		return pgErr.Code
	}
	return ""
}

func lockKey(lock storage.Lock) int64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte("tidemark " + lock.Table + " " + strconv.FormatInt(lock.Server, 10)))
	return int64(hash.Sum64())
}

func (s *session) Begin(ctx context.Context, locks []storage.Lock) (busy []storage.Lock, err error) {
	keys := make([]string, len(locks))
	for i, lock := range locks {
		keys[i] = strconv.FormatInt(lockKey(lock), 10)
	}
	// Under read committed each later statement sees what the lock's last holder wrote.
	// JIT takes longer to compile a look-up than the look-up takes.
	begin := "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off; " + s.settings
	refused := "SELECT n FROM unnest('{" + strings.Join(keys, ",") + "}'::int8[]) WITH ORDINALITY AS locks (key, n) WHERE NOT pg_try_advisory_xact_lock(key)"
	if s.host != 0 {
		// The mark comes before the look, so an eviction is either seen here or finds the transaction and ends it.
		begin += fmt.Sprintf("SELECT pg_advisory_xact_lock_shared(%s::int, %d); ", markClass, s.host)
		refused += fmt.Sprintf(" UNION ALL SELECT 0 WHERE NOT EXISTS (SELECT FROM tidemark_hosts WHERE host_id = %d)", s.host)
	}
	results, err := s.pg.Exec(ctx, begin+refused).ReadAll()
	if err != nil {
		return nil, s.classify(err)
	}
	for _, row := range results[len(results)-1].Rows {
		n, _ := strconv.Atoi(string(row[0])) // an ordinal
		if n == 0 {
			return nil, storage.ErrEvicted
		}
		busy = append(busy, locks[n-1])
	}
	return busy, nil
}

func (s *session) run(ctx context.Context, statement storage.Statement) *pgconn.ResultReader {
	sql, arrays, oids := withIncoming(statement)
	binary := []int16{pgx.BinaryFormatCode}
	return s.pg.ExecParams(ctx, sql, arrays, oids, binary[:min(1, len(arrays))], binary)
}

func (s *session) Exec(ctx context.Context, statement storage.Statement) (int64, error) {
	tag, err := s.run(ctx, statement).Close()
	return tag.RowsAffected(), s.classify(err)
}

func (s *session) Scan(ctx context.Context, statement storage.Statement, into []any, each func() error) error {
	if statement.Bounded {
		if err := s.pg.Exec(ctx, "SET LOCAL enable_nestloop = off").Close(); err != nil {
			return s.classify(err)
		}
	}
	_, err := pgx.ForEachRow(pgx.RowsFromResultReader(s.conn.Conn().TypeMap(), s.run(ctx, statement)), into, each)
	if statement.Bounded && err == nil {
		err = s.pg.Exec(ctx, "SET LOCAL enable_nestloop TO DEFAULT").Close()
	}
	return s.classify(err)
}

func (s *session) Append(ctx context.Context, table string, segments []storage.Segment) error {
	names := segments[0].Names()
	for i, name := range names {
		names[i] = storage.Quote(name)
	}
	stream := newCopyStream(segments)
	_, err := s.pg.CopyFrom(ctx, stream, fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary)", storage.Quote(table), strings.Join(names, ", ")))
	return s.classify(err)
}

func (s *session) Commit(ctx context.Context) error {
	tag, err := s.pg.ExecParams(ctx, "COMMIT", nil, nil, nil, nil).Close()
	if err == nil && tag.String() != "COMMIT" {
		return errors.New("the transaction had failed, and was rolled back")
	}
	return s.classify(err)
}

func (s *session) Close() {
	if !s.pg.IsClosed() && s.pg.TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_ = s.pg.Exec(ctx, "ROLLBACK").Close() // the pool discards a connection that is still in a transaction
	}
	s.conn.Release()
}
