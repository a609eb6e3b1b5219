package postgres

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// Indexed hashes text and bytes, since an index entry holds under 3 KB and a key may be longer.
func (*backend) Indexed(expression string, t schemas.Type) string {
	switch t {
	case schemas.Text:
		return "hashtext(" + expression + ")"
	case schemas.Bytes:
		return "hashtext(encode(" + expression + ", 'hex'))"
	}
	return expression
}

// Indexes are not unique: rule 6 is more than a constraint can say, and the lock keeps it.
func (b *backend) Indexes(d *schemas.Declaration) []storage.Index {
	var indexes []storage.Index
	add := func(columns []string, where string) {
		definition := fmt.Sprintf("ON %s (%s)%s", storage.Quote(d.TableName()), strings.Join(columns, ", "), where)
		name := fmt.Sprintf("_%.50s_%08x", d.TableName(), crc32.ChecksumIEEE([]byte(definition)))
		indexes = append(indexes, storage.Index{Name: name, SQL: "CREATE INDEX IF NOT EXISTS " + storage.Quote(name) + " " + definition})
	}
	if byTime := []string{schemas.ServerIDColumn, schemas.CollectionTimeColumn}; storage.FoundByStamp(d) {
		add(byTime, " WHERE "+storage.StampedLaterSQL(d))
	} else {
		add(byTime, "")
	}
	if d.Name == storage.TextsTable { // unique, so that a query that wants no text skips the view's join
		const name = "_tidemark_texts_key"
		return append(indexes, storage.Index{Name: name, SQL: "CREATE UNIQUE INDEX IF NOT EXISTS " + name + " ON " + d.Name + " (server_id, hash, table_name, column_name)"})
	}
	if !d.Kind.Watermarked() {
		return indexes
	}
	stream := []string{schemas.ServerIDColumn}
	if d.PerDatabase != "" {
		stream = append(stream, storage.DatabaseSQL(d, ""))
	}
	var key []string
	for _, name := range d.Key {
		if name != d.Watermark.Column || d.Kind == schemas.Upserts {
			key = append(key, b.Indexed(storage.Quote(name), d.TypeOf(name)))
		}
	}
	stamp := slices.Concat(stream, []string{storage.Quote(d.Watermark.Column)})
	if d.Kind == schemas.Events {
		add(slices.Concat(stamp, key), "")
	} else {
		add(stamp, "")
		add(slices.Concat(stream, key), "")
	}
	add(stamp, " WHERE "+storage.KeylessSQL(d, ""))
	for _, twin := range []string{d.Watermark.UTCTwin, d.Watermark.NumericTwin} {
		if twin != "" {
			add(slices.Concat(stream, []string{storage.Quote(twin)}), "")
		}
	}
	return indexes
}
