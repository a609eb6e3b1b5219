package storage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// rehearsal is the store of a dry run.
type rehearsal struct {
	*store
	empty     bool
	restarted []string
}

func (s *store) Rehearse(ctx context.Context, collectors []*schemas.Declaration) (Store, error) {
	r := rehearsal{store: &store{Maintenance: s.backend, backend: s.backend, standIns: map[string]string{}}}
	err := s.with(ctx, func(c session) error {
		plan, err := c.planTables(ctx, collectors)
		if err != nil {
			return err
		}
		err = c.prepared(ctx)
		if r.restarted, r.empty = plan.restarted, errors.Is(err, ErrEmpty); err != nil && !r.empty {
			return err
		}
		tables, err := c.tables(ctx)
		for _, d := range plan.changed {
			r.standIns[d.TableName()] = standIn(d, tables[d.TableName()])
		}
		return err
	})
	return r, err
}

// standIn reads a table as if it had its declared columns.
func standIn(d *schemas.Declaration, stored map[string]schemas.Type) string {
	from := "FROM " + Quote(d.TableName())
	if stored == nil {
		from = "WHERE false"
	}
	return fmt.Sprintf("(SELECT %s %s)", joinEach(slices.Concat(sharedColumns, d.StoredColumns()), ", ", func(c schemas.Column) string {
		if was := stored[c.Name]; was == c.Type.Canonical() || widens(was, c.Type) {
			return Quote(c.Name)
		}
		return fmt.Sprintf("CAST(NULL AS %s) AS %s", SQLType(c.Type), Quote(c.Name))
	}), from)
}

func (r rehearsal) Servers(ctx context.Context) (map[string]int64, error) {
	if r.empty {
		return nil, nil
	}
	return r.store.Servers(ctx)
}

func (r rehearsal) Checkpoints(ctx context.Context, server int64, collector string) (map[string]Checkpoint, error) {
	if r.empty || slices.Contains(r.restarted, collector) {
		return nil, nil
	}
	return r.store.Checkpoints(ctx, server, collector)
}

// Texts lists none, so that a preview shows them.
func (rehearsal) Texts(context.Context, string, int64, int) (map[string][]int64, error) {
	return nil, nil
}

func (r rehearsal) Begin(ctx context.Context, _ []Lock) (Tx, []Lock, error) {
	tx, _, err := r.store.Begin(ctx, nil)
	return rehearsalTx{tx}, nil, err
}

type rehearsalTx struct{ Tx }

func (rehearsalTx) Write(context.Context, *watermark.Rule, []Part) error { return nil }
func (rehearsalTx) Save(context.Context, []Record) error                 { return nil }
func (rehearsalTx) Commit(context.Context) error                         { return nil }
