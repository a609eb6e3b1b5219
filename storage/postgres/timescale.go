package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
	"github.com/tidemark/tidemark/storage/internal/query"
)

// timescale makes hypertables by collection time, and has TimescaleDB compress their older chunks.
type timescale struct {
	plain
	schema     string // of its functions, quoted
	compresses bool   // the Apache-licensed edition does not
}

const ownHypertables = "timescaledb_information.hypertables WHERE hypertable_schema = current_schema()"

func (t timescale) Arrange(ctx context.Context, s storage.Session, tables []*schemas.Declaration, retyped []string) (before, after []string, err error) {
	compressed := map[string]bool{} // by hypertable
	var name string
	var enabled bool
	err = s.Scan(ctx, storage.Statement{SQL: "SELECT hypertable_name::text, compression_enabled FROM " + ownHypertables}, []any{&name, &enabled}, func() error {
		compressed[name] = enabled
		return nil
	})
	for _, d := range tables {
		name, table, days := d.TableName(), regclass(d.TableName()), 1
		if strings.HasSuffix(name, schemas.HourlySuffix) {
			days = 30
		}
		if _, is := compressed[name]; !is {
			after = append(after, fmt.Sprintf("SELECT %s.create_hypertable(%s, 'collection_time', chunk_time_interval => interval '%d days', create_default_indexes => false, migrate_data => true)", t.schema, table, days))
		}
		// An upsert looks for its key in every chunk, and would decompress each to replace a row.
		wanted := t.compresses && d.Kind != schemas.Upserts
		if compressed[name] && (slices.Contains(retyped, name) || d.Kind == schemas.Upserts) { // a compressed column cannot change its type
			compressed[name], before = false, append(before,
				fmt.Sprintf("SELECT %s.remove_compression_policy(%s, if_exists => true)", t.schema, table),
				fmt.Sprintf("SELECT %s.decompress_chunk(chunk, if_compressed => true) FROM %[1]s.show_chunks(%s) chunk", t.schema, table),
				fmt.Sprintf("ALTER TABLE %s SET (timescaledb.compress = false)", storage.Quote(name)))
		}
		if wanted && !compressed[name] { // not at once: it would deadlock with the import for which the table was made
			after = append(after,
				fmt.Sprintf("ALTER TABLE %s SET (timescaledb.compress, timescaledb.compress_segmentby = 'server_id', timescaledb.compress_orderby = 'collection_time')", storage.Quote(name)),
				fmt.Sprintf("SELECT %s.add_compression_policy(%s, compress_after => interval '2 days', if_not_exists => true, initial_start => now() + interval '12 hours')", t.schema, table))
		}
	}
	return before, after, err
}

// settings lifts a limit of 100,000 rows, which a purge's step can pass.
func (timescale) settings() string {
	return "SET LOCAL timescaledb.max_tuples_decompressed_per_dml_transaction = 0; "
}

func (t timescale) sizesSQL(tables []string) string {
	return fmt.Sprintf(`SELECT c.oid, CASE WHEN h.hypertable_name IS NULL THEN %s ELSE %s.approximate_row_count(c.oid) END,
		CASE WHEN h.hypertable_name IS NULL THEN pg_total_relation_size(c.oid) ELSE %[2]s.hypertable_approximate_size(c.oid) END
		FROM pg_class c LEFT JOIN (SELECT hypertable_name FROM %s) h ON h.hypertable_name = c.relname WHERE %s`, rowsSQL, t.schema, ownHypertables, ownClass(tables))
}

// release drops each table's oldest chunks while they are empty. Rows leave by DELETE, since seals and rollups go with them.
func (t timescale) release(ctx context.Context, s *session, tables []string) error {
	type chunk struct{ table, name, end string }
	var chunks []chunk
	var c chunk
	err := s.Scan(ctx, storage.Statement{SQL: `SELECT hypertable_name::text, format('%I.%I', chunk_schema, chunk_name), range_end::text FROM timescaledb_information.chunks
		WHERE hypertable_schema = current_schema() AND range_end < now() AND hypertable_name IN ` + query.Literals(tables) + " ORDER BY range_end"},
		[]any{&c.table, &c.name, &c.end}, func() error { chunks = append(chunks, c); return nil })
	kept := map[string]bool{}
	for _, c := range chunks {
		if err == nil && !kept[c.table] {
			kept[c.table], err = t.dropIfEmpty(ctx, s, c.table, c.name, c.end)
		}
	}
	return err
}

func (t timescale) dropIfEmpty(ctx context.Context, s *session, table, chunk, end string) (kept bool, err error) {
	anyRow := fmt.Sprintf("SELECT '' FROM %s WHERE collection_time < '%s' LIMIT 1", storage.Quote(table), end)
	if found, err := texts(ctx, s, anyRow); err != nil || len(found) > 0 {
		return true, err
	}
	// An import could bring rows, so it looks again under a lock. The vacuum makes that look a short one.
	if err := s.do(ctx, "VACUUM (SKIP_LOCKED) "+chunk); err != nil {
		return true, err
	}
	var found []string
	if err = s.do(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 200; LOCK ONLY "+storage.Quote(table)+" IN SHARE ROW EXCLUSIVE MODE"); err == nil {
		found, err = texts(ctx, s, anyRow)
	}
	if err == nil && len(found) == 0 {
		err = s.do(ctx, fmt.Sprintf("SELECT %s.drop_chunks(%s, older_than => timestamptz '%s')", t.schema, regclass(table), end))
	}
	if verdict, ok := errors.AsType[*pgconn.PgError](err); ok && (verdict.Code == "55P03" || verdict.Code == "40P01") { // it is in use, and goes with a later purge
		return true, s.do(ctx, "ROLLBACK")
	} else if err != nil {
		return true, err
	}
	return len(found) > 0, s.Commit(ctx)
}
