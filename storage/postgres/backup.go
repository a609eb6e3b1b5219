package postgres

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/storage"
)

const (
	backupHeader = `-- A Tidemark store. Restore it into an empty database with: psql -f FILE URL
\set ON_ERROR_STOP on
SET client_encoding = 'UTF8';
SET statement_timeout = 0;
BEGIN;
`
	// Whatever the database's defaults, each value is written so that it reads back the same.
	beginBackup = `BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;
		SET LOCAL client_encoding = 'UTF8'; SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3; SET LOCAL row_security = off; `

	createTableSQL = `SELECT format('CREATE TABLE %I (%s)', c.relname, string_agg(format('%I %s', attname, format_type(atttypid, atttypmod))
		|| CASE WHEN attnotnull THEN ' NOT NULL' ELSE '' END || coalesce(' DEFAULT ' || pg_get_expr(adbin, adrelid), ''), ', ' ORDER BY attnum))
		FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped LEFT JOIN pg_attrdef ON adrelid = c.oid AND adnum = attnum`
	createIndexSQL = `SELECT CASE WHEN conname IS NULL THEN pg_get_indexdef(indexrelid, 0, true)
		ELSE format('ALTER TABLE %I ADD CONSTRAINT %I %s', c.relname, conname, pg_get_constraintdef(k.oid)) END
		FROM pg_class c JOIN pg_index ON indrelid = c.oid AND indisvalid LEFT JOIN pg_constraint k ON conindid = indexrelid AND conrelid = c.oid`
	createViewSQL = "SELECT format('CREATE VIEW %I AS %s' || chr(10), name, definition) FROM tidemark_views WHERE to_regclass(quote_ident(name)) IS NOT NULL ORDER BY ordinal"
)

// The leases are those of hosts that a restored store will not have.
var leaseTables = []string{"tidemark_hosts", "tidemark_leases"}

// Backup writes a script for psql, which needs no pg_dump of the server's version. It makes plain tables, whatever the
// store's extension, and is one transaction, so a file that was cut short restores nothing.
func (b *backend) Backup(ctx context.Context, w io.Writer) error {
	conn, err := b.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	s, out := conn.(*session), bufio.NewWriterSize(w, 1<<20)
	tables, err := b.beginBackup(ctx, s)
	if err != nil {
		return err
	}
	write := func(sql string) error {
		statements, err := texts(ctx, s, sql)
		for _, statement := range statements {
			fmt.Fprintf(out, "%s;\n", statement)
		}
		return err
	}
	fmt.Fprint(out, backupHeader)
	if err := write(createTableSQL + " WHERE " + ownClass(tables) + " GROUP BY c.relname"); err != nil {
		return err
	}
	for _, table := range tables {
		if slices.Contains(leaseTables, table) {
			continue
		}
		fmt.Fprintf(out, "COPY %s FROM stdin;\n", storage.Quote(table))
		if _, err := s.pg.CopyTo(ctx, out, "COPY (SELECT * FROM "+storage.Quote(table)+") TO STDOUT"); err != nil {
			return fmt.Errorf("copying table %q: %w", table, err)
		}
		fmt.Fprintln(out, `\.`)
	}
	if err = write(createIndexSQL + " WHERE " + ownClass(tables)); err == nil && slices.Contains(tables, "tidemark_views") {
		err = write(createViewSQL)
	}
	if err != nil {
		return err
	}
	fmt.Fprint(out, "COMMIT;\n")
	return out.Flush()
}

// beginBackup locks the tables before it takes its snapshot, to which one that was rewritten or compressed since would look empty.
func (b *backend) beginBackup(ctx context.Context, s *session) (tables []string, err error) {
	e, err := extensionOf(ctx, s)
	if err == nil {
		tables, err = texts(ctx, s, storage.OwnTablesSQL)
	}
	if err != nil {
		return nil, err
	}
	quoted := make([]string, len(tables))
	for i, table := range tables {
		quoted[i] = storage.Quote(table)
	}
	if err := s.do(ctx, beginBackup+"LOCK "+strings.Join(quoted, ", ")+" IN ACCESS SHARE MODE"); err != nil {
		return nil, err
	}
	if err := e.snapshot(ctx, b, s); err != nil {
		return nil, err
	}
	return texts(ctx, s, storage.OwnTablesSQL)
}
