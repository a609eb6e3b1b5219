package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark/tidemark/storage"
	"github.com/tidemark/tidemark/storage/internal/query"
)

// inSession lends a session for work that has a deadline.
func (b *backend) inSession(ctx context.Context, deadline time.Duration, use func(context.Context, *session) error) error {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	s, err := b.Connect(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	return use(ctx, s.(*session))
}

func (s *session) do(ctx context.Context, sql string) error {
	return s.classify(s.pg.Exec(ctx, sql).Close())
}

// texts runs a query of one text column.
func texts(ctx context.Context, s storage.Session, sql string) (values []string, err error) {
	var value string
	err = s.Scan(ctx, storage.Statement{SQL: sql}, []any{&value}, func() error { values = append(values, value); return nil })
	return values, err
}

// ownClass is true of a row c of pg_class that is one of some tables in the store's schema.
func ownClass(tables []string) string {
	return "c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) AND c.relname IN " + query.Literals(tables)
}

func (*backend) Measure(ctx context.Context, s storage.Session, tables []string) (sizes []storage.TableSize, err error) {
	e, err := extensionOf(ctx, s)
	if err != nil {
		return nil, err
	}
	sql := fmt.Sprintf("SELECT c.relname::text, coalesce(m.n, 0)::bigint, coalesce(m.bytes, 0)::bigint FROM pg_class c LEFT JOIN (%s) m (oid, n, bytes) USING (oid) WHERE %s ORDER BY c.relname",
		e.sizesSQL(tables), ownClass(tables))
	var size storage.TableSize
	err = s.Scan(ctx, storage.Statement{SQL: sql}, []any{&size.Table, &size.Rows, &size.Bytes}, func() error { sizes = append(sizes, size); return nil })
	return sizes, err
}

func (b *backend) Size(ctx context.Context) (total int64, err error) {
	err = b.inSession(ctx, storage.Deadline, func(ctx context.Context, s *session) error {
		tables, err := texts(ctx, s, storage.OwnTablesSQL)
		if err != nil {
			return err
		}
		sizes, err := b.Measure(ctx, s, tables)
		for _, size := range sizes {
			total += size.Bytes
		}
		return err
	})
	return total, err
}

// A vacuum reads all of a table's indexes. It is worth that for a small table, or one that has lost this share of its rows.
const smallTable, vacuumShare = 64 << 20, 20

// Reclaim vacuums where that is cheap or gains much. It leaves the rest to autovacuum.
func (b *backend) Reclaim(ctx context.Context, purged map[string]int64) error {
	return b.inSession(ctx, storage.LongDeadline, func(ctx context.Context, s *session) error {
		tables := slices.Collect(maps.Keys(purged))
		e, err := extensionOf(ctx, s)
		if err == nil {
			err = e.release(ctx, s, tables)
		}
		if err != nil {
			return err
		}
		sizes, err := b.Measure(ctx, s, tables)
		for _, size := range sizes {
			if err == nil && (size.Bytes < smallTable || size.Rows > 0 && purged[size.Table] > size.Rows/vacuumShare) {
				// Truncating would lock out the table's writers.
				err = s.do(ctx, "VACUUM (SKIP_LOCKED, TRUNCATE false) "+storage.Quote(size.Table))
			}
		}
		return err
	})
}
