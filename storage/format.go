package storage

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tidemark/tidemark/schemas"
)

// A store's format is the number of these files that it has had applied. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// LogTable is the table with a line for every run.
const LogTable = "collection_log"

func migrationFiles() []string {
	files, _ := fs.Glob(migrations, "migrations/*.sql") // the pattern is valid
	return files
}

// Format is the store format that this release writes.
func Format() int { return len(migrationFiles()) }

const ownSchema = "table_catalog = current_database() AND table_schema = current_schema()"

// format is 0 for a store that has never been prepared.
func (c session) format(ctx context.Context) (int, error) {
	found, err := list[int64](ctx, c, Statement{SQL: "SELECT count(*) FROM information_schema.tables WHERE " + ownSchema + " AND table_name = 'store_format'"})
	if err != nil || found[0] == 0 {
		return 0, err
	}
	if found, err = list[int64](ctx, c, Statement{SQL: "SELECT coalesce(max(version), 0) FROM store_format"}); err != nil {
		return 0, err
	}
	if found[0] > int64(Format()) {
		return 0, fmt.Errorf("the store has format %d, from a newer release, and this release knows formats up to %d; upgrade Tidemark. The store is untouched", found[0], Format())
	}
	return int(found[0]), nil
}

// prepared is for readers, which do not migrate.
func (c session) prepared(ctx context.Context) error {
	switch format, err := c.format(ctx); {
	case err != nil:
		return err
	case format == 0:
		return ErrEmpty
	case format < Format():
		return fmt.Errorf("the store has format %d; start `tidemark run` or `tidemark collect` to migrate it to %d", format, Format())
	}
	return nil
}

func (c session) migrate(ctx context.Context) error {
	format, err := c.format(ctx)
	if err != nil || format == Format() {
		return err
	}
	var statements []string
	for _, file := range migrationFiles()[format:] {
		script, _ := migrations.ReadFile(file) // it is embedded
		statements = append(statements, strings.Split(strings.TrimSuffix(strings.TrimSpace(string(script)), ";"), ";")...)
	}
	for _, table := range []string{LogTable, TextsTable} {
		for _, index := range c.backend.Indexes(&schemas.Declaration{Name: table}) {
			statements = append(statements, index.SQL)
		}
	}
	statements = append(statements, "DELETE FROM store_format", fmt.Sprintf("INSERT INTO store_format VALUES (%d)", Format()))
	if err := c.execAll(ctx, statements); err != nil {
		return fmt.Errorf("bringing the store from format %d to %d: %w; it needs a database or schema of its own, in which its login may create tables", format, Format(), err)
	}
	return nil
}

func (c session) execAll(ctx context.Context, statements []string) error {
	for _, sql := range statements {
		if _, err := c.exec(ctx, Statement{SQL: sql, Long: true}); err != nil {
			return err
		}
	}
	return nil
}
