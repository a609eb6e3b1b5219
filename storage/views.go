package storage

import (
	"context"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// View is a named SELECT that runs on both databases.
type View struct {
	Name, Description string
	// Reads lists the tables and the earlier views that it needs.
	Reads []string
	SQL   string
}

// viewPlan is the statements that go before and after the changes to tables, and the views that they leave.
type viewPlan struct {
	drops, creates []string
	views          []View
}

// planViews adds the views that are new. If one has changed, or a column's type, it makes them all again:
// PostgreSQL changes nothing that a view depends on. Otherwise it drops none, since users' own may depend on them.
func (c session) planViews(ctx context.Context, tables *tablePlan, collectors []*schemas.Declaration, offered []View) (p viewPlan, err error) {
	var view View
	err = c.scan(ctx, Statement{SQL: "SELECT name, definition FROM tidemark_views ORDER BY ordinal"}, []any{&view.Name, &view.SQL}, func() error {
		if tables.tables[view.Name] != nil { // or a user has dropped it
			p.views = append(p.views, view)
		}
		return nil
	})
	made := len(p.views)
	afresh := slices.ContainsFunc(tables.statements, func(sql string) bool { return strings.Contains(sql, " ALTER COLUMN ") })
	index := func(name string) int { return slices.IndexFunc(p.views, func(v View) bool { return v.Name == name }) }
	absent := func(name string) bool { return tables.tables[name] == nil && index(name) < 0 }
	var textViews []View
	for _, d := range collectors {
		if d.HasTexts() {
			textViews = append(textViews, textView(d, tables.tables[d.TableName()]))
		}
	}
	for _, view := range append(textViews, offered...) {
		switch i := index(view.Name); {
		case slices.ContainsFunc(view.Reads, absent):
		case i >= 0:
			afresh, p.views[i] = afresh || i < made && p.views[i].SQL != view.SQL, view
		case absent(view.Name): // a table of that name comes first
			p.views = append(p.views, view)
		}
	}
	if afresh {
		for _, view := range slices.Backward(p.views[:made]) {
			p.drops = append(p.drops, "DROP VIEW "+Quote(view.Name))
		}
		made = 0
	}
	for _, view := range p.views[made:] {
		p.creates = append(p.creates, "CREATE VIEW "+Quote(view.Name)+" AS "+view.SQL)
	}
	return p, err
}

func (c session) saveViews(ctx context.Context, p viewPlan) error {
	if len(p.creates) == 0 {
		return nil
	}
	list := rowWriter{Batch: rows.NewBatch(columns("ordinal int64", "name text", "definition text"))}
	for i, view := range p.views {
		list.next().AppendWord(int64(i))
		list.next().AppendString(view.Name)
		list.next().AppendString(view.SQL)
	}
	if _, err := c.exec(ctx, Statement{SQL: "DELETE FROM tidemark_views"}); err != nil {
		return err
	}
	return c.append(ctx, "tidemark_views", Segment{Batch: list.Batch})
}
