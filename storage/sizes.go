package storage

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

const sizesTable = schemas.HostPrefix + "sizes"

// OwnTablesSQL lists the tables of a prepared store, of any format, that are Tidemark's, without its views.
var OwnTablesSQL = fmt.Sprintf(`SELECT CAST(table_name AS text) FROM information_schema.tables WHERE table_type = 'BASE TABLE' AND %s
	AND (table_name IN (%s) OR starts_with(table_name, %s) OR table_name IN (SELECT table_name FROM census UNION ALL SELECT table_name || %s FROM census))`,
	ownSchema, joinEach(schemas.HostTables, ", ", nameLiteral), nameLiteral(schemas.HostPrefix), nameLiteral(schemas.HourlySuffix))

// TableSize is how large a table is, and how that has changed over the last day or, in a new store, since Since.
type TableSize struct {
	Table string `json:"table"`
	// Rows is the database's estimate.
	Rows   int64     `json:"rows"`
	Bytes  int64     `json:"size_bytes"`
	Growth int64     `json:"growth_bytes"`
	Since  time.Time `json:"growth_since,omitzero"`
}

func (c session) measure(ctx context.Context) (sizes []TableSize, err error) {
	tables, err := list[string](ctx, c, Statement{SQL: OwnTablesSQL})
	if err == nil {
		err = limit(ctx, false, func(ctx context.Context) (err error) { sizes, err = c.backend.Measure(ctx, c.raw, tables); return err })
	}
	return sizes, err
}

func (s *store) Sizes(ctx context.Context) (sizes []TableSize, err error) {
	err = s.with(ctx, func(c session) error {
		oldest := map[string]TableSize{}
		var was TableSize
		var at point
		err := c.scan(ctx, Statement{SQL: "SELECT table_name, size_bytes, measured_at FROM " + sizesTable + " ORDER BY measured_at DESC"}, []any{&was.Table, &was.Bytes, &at}, func() error {
			was.Since = at.time()
			oldest[was.Table] = was
			return nil
		})
		if err == nil {
			sizes, err = c.measure(ctx)
		}
		for i, size := range sizes {
			if was, ok := oldest[size.Table]; ok {
				sizes[i].Growth, sizes[i].Since = size.Bytes-was.Bytes, was.Since
			}
		}
		return err
	})
	return sizes, err
}

func (s *store) RecordSizes(ctx context.Context, now time.Time) error {
	c, busy, err := s.begin(ctx, []Lock{{Table: sizesTable}})
	if err != nil {
		return err
	}
	defer c.Close()
	hour := now.Truncate(time.Hour)
	done, err := list[bool](ctx, c, Statement{SQL: fmt.Sprintf("SELECT true FROM %s WHERE measured_at BETWEEN %s AND %s LIMIT 1", sizesTable, timeLiteral(hour), timeLiteral(hour.Add(time.Hour)))})
	if err != nil || len(busy)+len(done) > 0 {
		return err
	}
	sizes, err := c.measure(ctx)
	if err != nil {
		return err
	}
	if _, err := c.exec(ctx, Statement{SQL: fmt.Sprintf("DELETE FROM %s WHERE measured_at NOT BETWEEN %s AND %s", sizesTable, timeLiteral(hour.Add(-24*time.Hour)), timeLiteral(now))}); err != nil {
		return err
	}
	w := rowWriter{Batch: rows.NewBatch(columns("table_name text", "measured_at timestamptz", "row_count int64", "size_bytes int64"))}
	for _, size := range sizes {
		w.next().AppendString(size.Table)
		w.time(now)
		w.next().AppendWord(size.Rows)
		w.next().AppendWord(size.Bytes)
	}
	if err := c.append(ctx, sizesTable, Segment{Batch: w.Batch}); err != nil {
		return err
	}
	return c.Commit(ctx)
}
