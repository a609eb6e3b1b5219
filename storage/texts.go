package storage

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// TextsTable holds the values of once_per columns.
const TextsTable = schemas.HostPrefix + "texts"

var textColumns = columns("server_id int64", "hash int64", "collection_time timestamptz", "body text")

func storedOnce(v rows.Vector) bool { return v.StoredOnce() }

// withoutTexts is the part of a batch that goes into the collector's own table.
func withoutTexts(b *rows.Batch) *rows.Batch {
	if !slices.ContainsFunc(b.Vectors, storedOnce) {
		return b
	}
	return &rows.Batch{Vectors: slices.DeleteFunc(slices.Clone(b.Vectors), storedOnce)}
}

// textsOf is true of the texts x of one column.
func textsOf(d *schemas.Declaration, column schemas.Column, x string) string {
	return fmt.Sprintf("%s.table_name = %s AND %[1]s.column_name = %[3]s", x, nameLiteral(d.TableName()), nameLiteral(column.Name))
}

// writeTexts stores the texts of every row, stored or not: one that was left out would be fetched again on each run.
func (c session) writeTexts(ctx context.Context, d *schemas.Declaration, parts []Part) error {
	for i, column := range d.Columns {
		if !column.StoredOnce() {
			continue
		}
		incoming := distinctTexts(parts, i, d.Index(column.OncePer))
		if incoming.Len() == 0 {
			continue
		}
		// Citus cannot plan this as NOT EXISTS.
		sql := fmt.Sprintf(`INSERT INTO %s (server_id, table_name, column_name, hash, collection_time, body)
			SELECT s.server_id, %s, %s, s.hash, collection_time, body FROM %s s
			LEFT JOIN (SELECT x.server_id, x.hash FROM %[1]s x JOIN %[4]s i ON x.server_id = i.server_id AND x.hash = i.hash WHERE %s) held
			ON held.server_id = s.server_id AND held.hash = s.hash WHERE held.hash IS NULL`,
			TextsTable, nameLiteral(d.TableName()), nameLiteral(column.Name), Incoming, textsOf(d, column, "x"))
		if _, err := c.exec(ctx, Statement{SQL: sql, Incoming: incoming}); err != nil {
			return err
		}
	}
	return nil
}

func distinctTexts(parts []Part, textColumn, hashColumn int) *rows.Batch {
	out, seen := rowWriter{Batch: rows.NewBatch(textColumns)}, map[[2]int64]bool{}
	for _, part := range parts {
		vectors := part.Batch.Vectors
		texts, hashes := &vectors[textColumn], &vectors[hashColumn]
		for row := range texts.Len() {
			key := [2]int64{part.Server, hashes.Word(row)}
			if texts.IsNull(row) || hashes.IsNull(row) || seen[key] {
				continue
			}
			seen[key] = true
			out.next().AppendWord(key[0])
			out.next().AppendWord(key[1])
			if part.At.IsZero() {
				out.next().AppendFrom(&vectors[len(vectors)-1], row)
			} else {
				out.time(part.At)
			}
			out.next().AppendFrom(texts, row)
		}
	}
	return out.Batch
}

func (s *store) Texts(ctx context.Context, table string, server int64, limit int) (map[string][]int64, error) {
	sql := fmt.Sprintf("SELECT column_name, hash FROM %s WHERE server_id = %d AND table_name = %s ORDER BY collection_time DESC LIMIT %d", TextsTable, server, nameLiteral(table), limit)
	found := map[string][]int64{}
	var column string
	var hash int64
	return found, s.with(ctx, func(c session) error {
		return c.scan(ctx, Statement{SQL: sql}, []any{&column, &hash}, func() error { found[column] = append(found[column], hash); return nil })
	})
}

func (c session) DeleteUnusedTexts(ctx context.Context, d *schemas.Declaration, server int64, before time.Time) (deleted int64, err error) {
	for _, column := range d.Columns {
		if !column.StoredOnce() {
			continue
		}
		n, err := c.exec(ctx, Statement{Long: true, SQL: fmt.Sprintf(`DELETE FROM %s x WHERE x.server_id = %d AND %s AND x.collection_time < %s
			AND NOT EXISTS (SELECT 1 FROM %s t WHERE t.server_id = %[2]d AND t.server_id = x.server_id AND t.%[6]s = x.hash)`,
			TextsTable, server, textsOf(d, column, "x"), timeLiteral(before), Quote(d.TableName()), Quote(column.OncePer))})
		if deleted += n; err != nil {
			return 0, err
		}
	}
	if deleted > 0 { // so that no runner goes on telling its plugin that the store has them
		_, err = c.exec(ctx, Statement{SQL: fmt.Sprintf("UPDATE checkpoints SET version = version + 1 WHERE server_id = %d AND collector = %s", server, nameLiteral(d.Name))})
	}
	return deleted, err
}

// textView joins a table, which has the given columns, to its texts.
func textView(d *schemas.Declaration, stored map[string]schemas.Type) View {
	selected := joinEach(slices.Concat(sharedColumns, d.StoredColumns()), ", ", func(c schemas.Column) string { return "t." + Quote(c.Name) })
	from := Quote(d.TableName()) + " t"
	for i, column := range d.Columns {
		if !column.StoredOnce() {
			continue
		}
		x := fmt.Sprintf("x%d", i)
		text := x + ".body"
		if stored[column.Name] == schemas.Text { // its older rows hold their own
			text = fmt.Sprintf("coalesce(t.%s, %s)", Quote(column.Name), text)
		}
		selected += ", " + text + " AS " + Quote(column.Name)
		from += fmt.Sprintf(" LEFT JOIN %s %s ON %[2]s.server_id = t.server_id AND %[2]s.hash = t.%s AND %s", TextsTable, x, Quote(column.OncePer), textsOf(d, column, x))
	}
	return View{Name: d.TableName() + schemas.TextViewSuffix, Reads: []string{d.TableName()}, SQL: "SELECT " + selected + " FROM " + from}
}
