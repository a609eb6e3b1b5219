package postgres

import (
	"context"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// extension is what differs where the store's database has TimescaleDB or Citus.
type extension interface {
	storage.Layout
	// settings is the SET LOCAL statements that a writing transaction needs.
	settings() string
	// sizesSQL gives each table's oid, rows and bytes.
	sizesSQL(tables []string) string
	// release gives back the space that a purge has emptied.
	release(ctx context.Context, s *session, tables []string) error
	// snapshot fixes what a repeatable read transaction, which has not read yet, will see.
	snapshot(ctx context.Context, b *backend, s *session) error
}

// extensionOf prefers Citus, since a table cannot be both distributed and a hypertable.
func extensionOf(ctx context.Context, s storage.Session) (e extension, err error) {
	const sql = `SELECT extname::text, extnamespace::regnamespace::text, coalesce(current_setting('timescaledb.license', true) = 'timescale', false)
		FROM pg_extension WHERE extname IN ('citus', 'timescaledb') ORDER BY 1 LIMIT 1`
	var name string
	var t timescale
	switch err = s.Scan(ctx, storage.Statement{SQL: sql}, []any{&name, &t.schema, &t.compresses}, func() error { return nil }); name {
	case "citus":
		return citus{}, err
	case "timescaledb":
		return t, err
	}
	return plain{}, err
}

func (b *backend) Layout(ctx context.Context, s storage.Session) (storage.Layout, error) {
	e, err := extensionOf(ctx, s)
	if err == nil {
		_, chunked := e.(timescale)
		b.chunked.Store(chunked)
		b.settings.Store(new(e.settings()))
	}
	return e, err
}

// Prunes spares TimescaleDB its compressed history. Upserts are found by key, and are not compressed.
func (b *backend) Prunes(d *schemas.Declaration) bool {
	return b.chunked.Load() && d.Kind != schemas.Upserts
}

// plain is PostgreSQL by itself.
type plain struct{ storage.PlainLayout }

func (plain) settings() string                                   { return "" }
func (plain) release(context.Context, *session, []string) error  { return nil }
func (plain) snapshot(context.Context, *backend, *session) error { return nil }

func (plain) sizesSQL(tables []string) string {
	return "SELECT oid, " + rowsSQL + ", pg_total_relation_size(oid) FROM pg_class c WHERE " + ownClass(tables)
}

// rowsSQL estimates the rows of c. The running count is lost in a crash, and the other is as old as the last vacuum.
const rowsSQL = "coalesce(nullif(pg_stat_get_live_tuples(c.oid), 0), greatest(c.reltuples, 0)::bigint)"

func tableNames(tables []*schemas.Declaration) (names []string) {
	for _, d := range tables {
		names = append(names, d.TableName())
	}
	return names
}

// regclass is a table's name as an argument of an extension's function.
func regclass(table string) string { return "'" + storage.Quote(table) + "'::regclass" }
