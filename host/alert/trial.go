package alert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// Unknown lists the collectors that the user's rules name and no plugin has. While a plugin has not loaded, they may be its.
func Unknown(c *catalog.Catalog) (faults schemas.Faults) {
	for _, r := range c.Config.Alerts.Own {
		for _, name := range r.Collectors() {
			field := "collector"
			if i := slices.Index(r.Reads, name); i >= 0 {
				field = fmt.Sprintf("reads[%d]", i)
			}
			if _, err := c.Collector(name); err != nil && len(c.Broken) == 0 {
				faults = append(faults, r.Fault(field, "%v", err))
			}
		}
	}
	return faults
}

// Try runs the user's rules as if their collectors' tables were as declared, and empty. The store needs only its own tables.
func Try(ctx context.Context, store storage.Store, c *catalog.Catalog) (faults schemas.Faults) {
	for _, r := range c.Config.Alerts.Own {
		b := bind(c, r)
		if slices.ContainsFunc(r.Collectors(), func(name string) bool { _, err := c.Collector(name); return err != nil }) {
			continue
		}
		_, err := b.ask(ctx, store, standIns(c, b.tables), []sample{{target: &target{server: &server{}, Settings: r.Settings}, at: time.Now()}}, time.Now())
		if ctx.Err() != nil || errors.Is(err, storage.ErrUnavailable) {
			return faults
		}
		if err != nil {
			reason, _, _ := strings.Cut(err.Error(), "\n\nLINE ") // that line is of the whole statement, not of the file
			faults = append(faults, r.Fault("query", "%s", strings.Join(strings.Fields(reason), " ")))
		}
	}
	return faults
}

func standIns(c *catalog.Catalog, tables []string) (ctes string) {
	for _, table := range slices.Compact(slices.Sorted(slices.Values(tables))) {
		d := c.Collectors[slices.IndexFunc(c.Collectors, func(d *schemas.Declaration) bool { return d.TableName() == table })]
		ctes += storage.Quote(table) + " AS (SELECT CAST(NULL AS bigint) AS server_id, CAST(NULL AS timestamptz) AS collection_time"
		for _, column := range d.StoredColumns() {
			ctes += ", CAST(NULL AS " + storage.SQLType(column.Type) + ") AS " + storage.Quote(column.Name)
		}
		ctes += " WHERE false),\n"
	}
	return ctes
}
