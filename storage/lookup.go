package storage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// lookUp writes rule 6 as SQL, for a stored row t and an incoming row s. It agrees with [watermark.Rule.Same].
type lookUp struct {
	*watermark.Rule
	*store
	// servers and stamps bound t by constants, so that a store opens only the row groups or chunks that can match.
	servers, stamps string
}

func (s *store) lookUp(rule *watermark.Rule, incoming *rows.Batch) lookUp {
	if !s.backend.Prunes(rule.Declaration) {
		return lookUp{rule, s, "true", "true"}
	}
	ids := map[int64]bool{}
	first, last := watermark.Point(math.MaxInt64), watermark.None
	servers, stamps := vectorOf(incoming, schemas.ServerIDColumn), vectorOf(incoming, cmp.Or(rule.Watermark.Column, schemas.CollectionTimeColumn))
	for row := range incoming.Len() {
		if ids[servers.Word(row)] = true; !stamps.IsNull(row) {
			first, last = min(first, watermark.Point(stamps.Word(row))), max(last, watermark.Point(stamps.Word(row)))
		}
	}
	frame := rule.ColumnFrame
	if !rule.Kind.Watermarked() {
		frame = watermark.UTC
	}
	return lookUp{rule, s, "t." + serversIn(slices.Sorted(maps.Keys(ids))),
		fmt.Sprintf("t.%s BETWEEN %s AND %s", Quote(stamps.Name), pointLiteral(first, frame), pointLiteral(last, frame))}
}

func (l lookUp) bounded() bool { return l.stamps != "true" }

func vectorOf(b *rows.Batch, name string) *rows.Vector {
	return &b.Vectors[slices.IndexFunc(b.Vectors, func(v rows.Vector) bool { return v.Name == name })]
}

// sql lists the incoming rows that the table holds, and whether each replaces what it holds.
// Each case is a join of its own on plain equalities: under an OR, many rows with one stamp would take quadratic time.
func (l lookUp) sql(match watermark.Match, incoming *rows.Batch) string {
	var cases []string
	join := func(replaces string, conditions ...string) {
		cases = append(cases, fmt.Sprintf("SELECT s._row, %s FROM %s s JOIN %s t ON %s AND %s",
			replaces, Incoming, l.source(l.TableName()), l.sameStream(), strings.Join(conditions, " AND ")))
	}
	if !l.Kind.Watermarked() { // an imported snapshot is held or not as a whole
		snapshot := "t.server_id, t.collection_time"
		if l.PerDatabase != "" {
			snapshot += ", t." + Quote(l.PerDatabase)
		}
		// Citus cannot plan this as an EXISTS.
		held := fmt.Sprintf("SELECT DISTINCT %s FROM %s t JOIN (SELECT DISTINCT server_id, collection_time FROM %s) s ON t.server_id = s.server_id AND t.collection_time = s.collection_time AND %s AND %s",
			snapshot, l.source(l.TableName()), Incoming, l.servers, l.stamps)
		return fmt.Sprintf("SELECT s._row, false FROM %s s JOIN (%s) t ON %s AND t.collection_time = s.collection_time", Incoming, held, l.sameStream())
	}
	hasNulls := nullsIn(incoming)
	stamp := Quote(l.Watermark.Column)
	sameStamps := []string{fmt.Sprintf("t.%s = s.%[1]s AND %s", stamp, l.stamps)}
	if hasNulls(l.Watermark.Column) {
		sameStamps = append(sameStamps, fmt.Sprintf("t.%s IS NULL AND s.%[1]s IS NULL", stamp))
	}
	if l.Kind == schemas.Upserts {
		join(l.replaces(match.Replace), l.sameKey())
	}
	for _, sameStamp := range sameStamps {
		if l.Kind == schemas.Events && match.Whole {
			join("false", sameStamp, l.everyColumn(identical))
			continue
		}
		if l.Kind == schemas.Events {
			join("false", sameStamp, l.sameKey())
		}
		if !slices.ContainsFunc(l.Key, hasNulls) {
			join("false", sameStamp, KeylessSQL(l.Declaration, "t."), l.everyColumn(agree))
		}
	}
	return strings.Join(cases, " UNION ALL ")
}

const (
	identical = "t.%s IS NOT DISTINCT FROM s.%[1]s"
	agree     = "coalesce(t.%s = s.%[1]s, true)"
)

// agreeingSQL is the further case for incoming rows of which some have a NULL in their key. No index tells apart
// those that share a stamp, so it finds the columns in which neither side has a NULL, and hashes on them.
func (c session) agreeingSQL(ctx context.Context, l lookUp, match watermark.Match, incoming *rows.Batch) (string, error) {
	hasNulls := nullsIn(incoming)
	if !l.Kind.Watermarked() || l.Kind == schemas.Events && match.Whole || !slices.ContainsFunc(l.Key, hasNulls) {
		return "", nil
	}
	stamp := Quote(l.Watermark.Column)
	peers := fmt.Sprintf("SELECT * FROM %s t WHERE EXISTS (SELECT 1 FROM %s s WHERE %s AND ", l.source(l.TableName()), Incoming, l.sameStream())
	stored := fmt.Sprintf("%s t.%s = s.%[2]s) AND %s", peers, stamp, l.stamps)
	if hasNulls(l.Watermark.Column) {
		stored += fmt.Sprintf(" UNION ALL %s s.%s IS NULL) AND t.%[2]s IS NULL", peers, stamp)
	}
	inline := l.RowColumns()
	filled, into := make([]bool, len(inline)), make([]any, len(inline))
	for i := range filled {
		into[i] = &filled[i]
	}
	counts := joinEach(inline, ", ", func(c schemas.Column) string { return "count(*) = count(" + Quote(c.Name) + ")" })
	if err := c.scan(ctx, Statement{SQL: "SELECT " + counts + " FROM (" + stored + ") t", Incoming: incoming, Bounded: l.bounded()}, into, nil); err != nil {
		return "", err
	}
	// Unlike IS NOT DISTINCT FROM, this can be hashed.
	on := fmt.Sprintf("%s AND coalesce(t.%s, %s) = coalesce(s.%[2]s, %[3]s)", l.sameStream(), stamp, pointLiteral(0, l.ColumnFrame))
	for i, column := range inline {
		if filled[i] && !hasNulls(column.Name) {
			on += fmt.Sprintf(" AND t.%s = s.%[1]s", Quote(column.Name))
		}
	}
	// PostgreSQL never makes a nested loop of a full join, and coalesce keeps it from seeing that an inner one would do.
	return fmt.Sprintf(" UNION ALL SELECT s._row, false FROM %s s FULL JOIN (%s) t ON %s WHERE coalesce(t.server_id = s.server_id AND (%s) AND (%s OR %s) AND %s, false)",
		Incoming, stored, on, fmt.Sprintf(identical, stamp), KeylessSQL(l.Declaration, "t."), KeylessSQL(l.Declaration, "s."), l.everyColumn(agree)), nil
}

// nullsIn reports, by a column's name, whether a batch has a NULL in it.
func nullsIn(b *rows.Batch) func(string) bool {
	return func(name string) bool { return vectorOf(b, name).HasNulls() }
}

func (l lookUp) everyColumn(format string) string {
	return "(" + joinEach(l.RowColumns(), " AND ", func(c schemas.Column) string { return "(" + fmt.Sprintf(format, Quote(c.Name)) + ")" }) + ")"
}

func (l lookUp) sameStream() string {
	same := "t.server_id = s.server_id AND " + l.servers
	if l.PerDatabase == "" {
		return same
	}
	return same + " AND " + DatabaseSQL(l.Declaration, "t.") + " = " + DatabaseSQL(l.Declaration, "s.")
}

func (l lookUp) sameKey() string {
	return joinEach(l.Key, " AND ", func(name string) string {
		t, s := "t."+Quote(name), "s."+Quote(name)
		if indexed := l.backend.Indexed(t, l.TypeOf(name)); indexed != t {
			return fmt.Sprintf("%s = %s AND %s = %s", indexed, l.backend.Indexed(s, l.TypeOf(name)), t, s)
		}
		return t + " = " + s
	})
}

func (l lookUp) replaces(policy watermark.Replace) string {
	differs := "NOT " + l.everyColumn(identical)
	switch policy {
	case watermark.Never:
		return "false"
	case watermark.UnlessOlder:
		return fmt.Sprintf("%s AND coalesce(s.%s >= t.%[2]s, s.%s >= t.%[3]s, t.%[3]s IS NULL)",
			differs, Quote(cmp.Or(l.Watermark.UTCTwin, l.Watermark.Column)), Quote(l.Watermark.Column))
	}
	return differs
}
