package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tidemark/tidemark/schemas/pgurl"
	"github.com/tidemark/tidemark/storage"
)

// A host marks each of its transactions with a shared advisory lock on this and its id. That is how others
// find them, through a pooler too. The table's oid keeps apart two stores in one database.
const markClass = "'tidemark_hosts'::regclass::oid"

// lapsedSQL gives every host a whole lease to come back in after the store has restarted.
const lapsedSQL = "greatest(renewed_at, pg_postmaster_start_time()) + lease_ms * interval '1 ms' < now()"

type fleet struct {
	*backend
	// own is a host's connection for its leases, so that a renewal never queues behind runs.
	own *pgxpool.Pool
}

func (b *backend) Fleet() storage.Fleet { return &fleet{backend: b} }

// query makes one round trip, and calls each for every row.
func (f *fleet) query(ctx context.Context, sql string, args, into []any, each func() error) error {
	conn, err := cmp.Or(f.own, f.pool).Acquire(ctx)
	if err != nil {
		return fmt.Errorf("%w: cannot connect to %s: %s", storage.ErrUnavailable, f.address, pgurl.Explain(err))
	}
	defer conn.Release()
	result, _ := conn.Query(ctx, sql, append([]any{pgx.QueryExecModeExec}, args...)...) // reading it gives the error
	_, err = pgx.ForEachRow(result, into, each)
	return err
}

func (f *fleet) exec(ctx context.Context, sql string, args ...any) error {
	return f.query(ctx, sql, args, nil, nil)
}

func (f *fleet) Join(ctx context.Context, host storage.Host, lease time.Duration) error {
	if f.own == nil {
		config := f.pool.Config()
		config.MaxConns, config.ShouldPing = 1, func(context.Context, pgxpool.ShouldPingParams) bool { return false }
		f.own, _ = pgxpool.NewWithConfig(context.Background(), config) // it is as valid as it was, and connects when it is used
	}
	servers, _ := json.Marshal(host.Servers) // it is plain data
	sql := "INSERT INTO tidemark_hosts VALUES ($1, $2, $3, $4, now()) ON CONFLICT (host_id) DO NOTHING"
	if f.host.Load() == host.ID { // an evicted id must not come back
		sql = "UPDATE tidemark_hosts SET name = $2, servers = $3, lease_ms = $4 WHERE host_id = $1"
	}
	err := f.exec(ctx, sql, host.ID, host.Name, string(servers), lease.Milliseconds())
	if err == nil {
		f.host.Store(host.ID)
	}
	return err
}

func (f *fleet) Renew(ctx context.Context) (others int, err error) {
	const sql = "UPDATE tidemark_hosts SET renewed_at = now() WHERE host_id = $1 RETURNING (SELECT count(*) - 1 FROM tidemark_hosts)"
	evicted := storage.ErrEvicted
	if err := f.query(ctx, sql, []any{f.host.Load()}, []any{&others}, func() error { evicted = nil; return nil }); err != nil {
		return 0, err
	}
	return others, evicted
}

func (f *fleet) Survey(ctx context.Context) (storage.Division, error) {
	const sql = "SELECT host_id, name, servers, " + lapsedSQL + " FROM tidemark_hosts UNION ALL SELECT host_id, server_name, '', false FROM tidemark_leases ORDER BY 1"
	division := storage.Division{Holders: map[string]int32{}}
	var row storage.Host
	var servers string
	err := f.query(ctx, sql, nil, []any{&row.ID, &row.Name, &servers, &row.Lapsed}, func() error {
		if servers == "" {
			division.Holders[row.Name] = row.ID
			return nil
		}
		division.Hosts = append(division.Hosts, row)
		return json.Unmarshal([]byte(servers), &division.Hosts[len(division.Hosts)-1].Servers)
	})
	return division, err
}

func (f *fleet) Evict(ctx context.Context, name string) error {
	return f.exec(ctx, "DELETE FROM tidemark_hosts WHERE CASE $1 WHEN '' THEN "+lapsedSQL+" ELSE name = $1 END", name)
}

// Unblock ends sessions, since no timeout of PostgreSQL's reaches one that waits for the rest of a COPY.
func (f *fleet) Unblock(ctx context.Context, lease time.Duration) error {
	const sql = `SELECT pg_terminate_backend(l.pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
		WHERE l.locktype = 'advisory' AND a.datname = current_database() AND (%s
			OR l.objsubid = 1 AND (l.classid::int8 << 32 | l.objid::int8) = $1 AND a.wait_event = 'ClientRead' AND a.state_change < now() - $2 * interval '1 ms')`
	const evicted = "l.objsubid = 2 AND l.classid = " + markClass + " AND l.objid::int8 NOT IN (SELECT host_id FROM tidemark_hosts)"
	unblock := func(marked string) error {
		return f.query(ctx, fmt.Sprintf(sql, marked), []any{lockKey(storage.Lock{Table: "store_format"}), lease.Milliseconds()}, []any{nil}, func() error { return nil })
	}
	err := unblock(evicted)
	if sqlState(err) == undefinedTable { // the first host is still making it
		err = unblock("false")
	}
	if sqlState(err) == notPermitted {
		return errors.New("the store's login may not end the sessions of a host that froze, whose locks hold up its servers; use one login for all hosts, or grant it pg_signal_backend")
	}
	return err
}

const undefinedTable, notPermitted = "42P01", "42501"

func (f *fleet) Free(ctx context.Context) error {
	return f.exec(ctx, "DELETE FROM tidemark_leases WHERE host_id NOT IN (SELECT host_id FROM tidemark_hosts)")
}

func (f *fleet) Claim(ctx context.Context, servers []string) (claimed []string, err error) {
	// In one order, so that two hosts cannot deadlock.
	const sql = "INSERT INTO tidemark_leases SELECT unnest($1::text[]), $2::int8 ORDER BY 1 ON CONFLICT DO NOTHING RETURNING server_name"
	var name string
	err = f.query(ctx, sql, []any{servers, f.host.Load()}, []any{&name}, func() error { claimed = append(claimed, name); return nil })
	return claimed, err
}

func (f *fleet) Release(ctx context.Context, servers []string) error {
	return f.exec(ctx, "DELETE FROM tidemark_leases WHERE server_name = ANY($1::text[]) AND host_id = $2", servers, f.host.Load())
}

func (f *fleet) Leave(ctx context.Context) error {
	if f.own != nil {
		defer func() { go f.own.Close() }() // it would wait for a store that hangs
	}
	return f.exec(ctx, "WITH freed AS (DELETE FROM tidemark_leases WHERE host_id = $1) DELETE FROM tidemark_hosts WHERE host_id = $1", f.host.Swap(0))
}
