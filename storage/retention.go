package storage

import (
	"context"
	"fmt"
	"time"

	"github.com/tidemark/tidemark/schemas/watermark"
)

// Retention is the part of a [Store] that finds old rows.
type Retention interface {
	// Expired lists the servers that have rows in a table from before a time.
	Expired(ctx context.Context, table string, before time.Time) ([]int64, error)
}

// RetentionTx is the part of a [Tx] that removes them.
type RetentionTx interface {
	// NewestExpired is the latest column of a stream's rows from before a time that are past neither limit.
	NewestExpired(ctx context.Context, rule *watermark.Rule, stream Stream, before time.Time, limit watermark.Clock, id watermark.Point) (watermark.Point, error)
	// DeleteExpired removes a table's rows of one server from before a time.
	DeleteExpired(ctx context.Context, table string, server int64, before time.Time) (int64, error)
}

func (s *store) Expired(ctx context.Context, table string, before time.Time) (servers []int64, err error) {
	sql := fmt.Sprintf("SELECT server_id FROM servers s WHERE (SELECT min(collection_time) FROM %s t WHERE t.server_id = s.server_id AND collection_time < %s) IS NOT NULL ORDER BY 1",
		Quote(table), timeLiteral(before))
	err = s.with(ctx, func(c session) error {
		servers, err = list[int64](ctx, c, Statement{SQL: sql, Long: true})
		return err
	})
	return servers, err
}

func (c session) NewestExpired(ctx context.Context, rule *watermark.Rule, stream Stream, before time.Time, limit watermark.Clock, id watermark.Point) (watermark.Point, error) {
	in := c.scopeOf(rule, stream.Server, []string{stream.Database})
	sql := "SELECT " + in.maxSQL(rule.Watermark.Column, within(rule, limit, id)+" AND collection_time < "+timeLiteral(before)) + " FROM " + in.from
	var newest point
	err := c.scan(ctx, Statement{SQL: sql, Incoming: in.incoming, Long: true}, []any{&newest}, nil)
	return watermark.Point(newest), err
}

func (c session) DeleteExpired(ctx context.Context, table string, server int64, before time.Time) (int64, error) {
	sql := fmt.Sprintf("DELETE FROM %s WHERE server_id = %d AND collection_time < %s", Quote(table), server, timeLiteral(before))
	return c.exec(ctx, Statement{SQL: sql, Long: true})
}
