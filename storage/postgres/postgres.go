// Package postgres keeps the store in PostgreSQL. Rows arrive by binary COPY.
// It keeps nothing in a session between transactions, so it works through a pooler.
package postgres

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tidemark/tidemark/schemas/pgurl"
	"github.com/tidemark/tidemark/storage"
)

// maxConnections leaves room for reads and the shared commit beside the host's large runs and queries.
const maxConnections = 16

// Open connects to a store. A password that is not empty replaces the URL's own.
func Open(ctx context.Context, url, password string) (storage.Store, error) {
	return Connect(ctx, url, func() (string, error) { return password, nil })
}

// Connect is [Open] with a password that is read again for each new connection, so that rotating it needs no restart.
func Connect(ctx context.Context, url string, password func() (string, error)) (storage.Store, error) {
	first, err := password()
	if err != nil {
		return nil, fmt.Errorf("store: %w", err)
	}
	conn, err := pgurl.Parse(url, first)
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
	config.BeforeConnect = func(_ context.Context, conn *pgx.ConnConfig) error {
		current, err := password()
		conn.Password = cmp.Or(current, conn.Password)
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return storage.Open(ctx, &backend{pool: pool, address: fmt.Sprintf("%s:%d", conn.Host, conn.Port)})
}

type backend struct {
	chunked atomic.Bool // by TimescaleDB
	pool    *pgxpool.Pool
	address string
	host    atomic.Int32 // this process's id in tidemark_hosts, or 0
	// settings is what the database's extension needs in each transaction, once the store has been prepared.
	settings atomic.Pointer[string]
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
	return &session{conn: conn, pg: conn.Conn().PgConn(), host: b.host.Load(), settings: *cmp.Or(b.settings.Load(), new(""))}, nil
}

// Close does not wait out a server that hangs. The pool goes on closing without it.
func (b *backend) Close() error {
	ctx, closed := context.WithTimeout(context.Background(), time.Second)
	go func() { defer closed(); b.pool.Close() }()
	<-ctx.Done()
	return nil
}

func (*backend) ReservedTablesSQL() string {
	return "SELECT relname::text FROM pg_catalog.pg_class WHERE relnamespace = 'pg_catalog'::regnamespace"
}
