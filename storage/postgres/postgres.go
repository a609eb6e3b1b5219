// Package postgres keeps the store in PostgreSQL. Rows arrive by binary COPY.
// It keeps nothing in a session between transactions, so it works through a pooler.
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

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgurl"
	"github.com/tidemark/tidemark/storage"
)

// maxConnections leaves room for reads and the shared commit beside the host's large runs and queries.
const maxConnections = 16

// Open connects to a store. A password that is not empty replaces the URL's own.
func Open(ctx context.Context, url, password string) (storage.Store, error) {
	conn, err := pgurl.Parse(url, password)
	if err != nil {
		return nil, fmt.Errorf("store: %w", err)
	}
	conn.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	conn.StatementCacheCapacity, conn.DescriptionCacheCapacity = 0, 0
	conn.RuntimeParams["TimeZone"] = "UTC"
	config, err := pgxpool.ParseConfig("sslmode=disable") // the only way to make one; its ConnConfig is replaced
	if err != nil {
		return nil, err
	}
	config.ConnConfig, config.MaxConns, config.PingTimeout = conn, maxConnections, 5*time.Second
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return storage.Open(ctx, &backend{pool: pool, address: fmt.Sprintf("%s:%d", conn.Host, conn.Port)})
}

type backend struct {
	pool    *pgxpool.Pool
	address string
}

func (b *backend) acquire(ctx context.Context) (*pgxpool.Conn, error) {
	conn, err := b.pool.Acquire(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: cannot connect to %s: %s", storage.ErrUnavailable, b.address, pgurl.Explain(err))
	}
	return conn, nil
}

func (b *backend) Connect(ctx context.Context) (storage.Session, error) {
	conn, err := b.acquire(ctx)
	if err != nil {
		return nil, err
	}
	return &session{conn: conn, pg: conn.Conn().PgConn()}, nil
}

// Close does not wait out a server that hangs. The pool goes on closing without it.
func (b *backend) Close() error {
	ctx, closed := context.WithTimeout(context.Background(), time.Second)
	go func() { defer closed(); b.pool.Close() }()
	<-ctx.Done()
	return nil
}

// Reclaim is autovacuum's job.
func (*backend) Reclaim(context.Context) error { return nil }

func (b *backend) Size(ctx context.Context) (size int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, storage.Deadline)
	defer cancel()
	const sql = `SELECT coalesce(sum(pg_total_relation_size(to_regclass(quote_ident(name)))), 0)::bigint
		FROM (SELECT table_name FROM census UNION SELECT unnest($1::text[])) AS tables (name)`
	err = b.pool.QueryRow(ctx, sql, pgx.QueryExecModeExec, schemas.HostTables).Scan(&size)
	return size, err
}

func (*backend) ReservedTablesSQL() string {
	return "SELECT relname::text FROM pg_catalog.pg_class WHERE relnamespace = 'pg_catalog'::regnamespace"
}

type session struct {
	conn *pgxpool.Conn
	pg   *pgconn.PgConn
}

// classify tells a failure of the database from a fault in what was sent to it.
func (s *session) classify(err error) error {
	if err == nil {
		return nil
	}
	pgErr, answered := errors.AsType[*pgconn.PgError](err)
	// Connection, resources (a full disk), shutdown, I/O, and a standby after a failover.
	if s.pg.IsClosed() || answered && (slices.Contains([]string{"08", "53", "57", "58"}, pgErr.Code[:min(2, len(pgErr.Code))]) || pgErr.Code == "25006") {
		return fmt.Errorf("%w: %w", storage.ErrUnavailable, err)
	}
	return err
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
	results, err := s.pg.Exec(ctx, `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off;
		SELECT n FROM unnest('{`+strings.Join(keys, ",")+`}'::int8[]) WITH ORDINALITY AS locks (key, n) WHERE NOT pg_try_advisory_xact_lock(key)`).ReadAll()
	if err != nil {
		return nil, s.classify(err)
	}
	for _, row := range results[len(results)-1].Rows {
		n, _ := strconv.Atoi(string(row[0])) // an ordinal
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
	_, err := pgx.ForEachRow(pgx.RowsFromResultReader(s.conn.Conn().TypeMap(), s.run(ctx, statement)), into, each)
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
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = s.pg.Exec(ctx, "ROLLBACK").Close() // the pool discards a connection that is still in a transaction
	}
	s.conn.Release()
}
