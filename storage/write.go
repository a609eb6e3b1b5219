package storage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// selection is some rows of several parts, as a statement's incoming rows.
type selection struct {
	batch    *rows.Batch          // the parts' columns, then server_id and _row
	verdicts []*watermark.Verdict // by _row
}

func selectRows(parts []Part, verdict watermark.Verdict, include func(*Part) bool) (s selection) {
	for i := range parts {
		part, inline := &parts[i], withoutTexts(parts[i].Batch)
		from := inline.Vectors
		for row := range part.Verdicts {
			if part.Verdicts[row] != verdict || !include(part) {
				continue
			}
			if s.batch == nil {
				s.batch = rows.NewBatch(append(inline.Columns(), columns("server_id int64", "_row int64")...))
			}
			for c := range from {
				s.batch.Vectors[c].AppendFrom(&from[c], row)
			}
			s.batch.Vectors[len(from)].AppendWord(part.Server)
			s.batch.Vectors[len(from)+1].AppendWord(int64(len(s.verdicts)))
			s.verdicts = append(s.verdicts, &part.Verdicts[row])
		}
	}
	return s
}

func (c session) Resolve(ctx context.Context, rule *watermark.Rule, parts []Part) error {
	for i := range parts {
		match := parts[i].Match
		if !slices.Contains(parts[i].Verdicts, watermark.Unsure) {
			continue
		}
		unsure := selectRows(parts[i:], watermark.Unsure, func(p *Part) bool { return p.Match == match })
		for _, verdict := range unsure.verdicts {
			*verdict = watermark.New
		}
		var row int64
		var replaces bool
		l := lookUp{rule, c.store}
		agreeing, err := c.agreeingSQL(ctx, l, match, unsure.batch)
		if err != nil {
			return err
		}
		statement := Statement{SQL: l.sql(match, unsure.batch) + agreeing, Incoming: unsure.batch}
		err = c.scan(ctx, statement, []any{&row, &replaces}, func() error {
			if verdict := unsure.verdicts[row]; replaces {
				*verdict = watermark.Replaces
			} else if *verdict == watermark.New {
				*verdict = watermark.Held
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

var sharedColumns = columns("server_id int64", "collection_time timestamptz")

func (c session) Write(ctx context.Context, rule *watermark.Rule, parts []Part) error {
	if replacing := selectRows(parts, watermark.Replaces, func(*Part) bool { return true }); replacing.batch != nil {
		l := lookUp{rule, c.store}
		sql := fmt.Sprintf("DELETE FROM %s t USING %s s WHERE %s AND %s", Quote(rule.TableName()), Incoming, l.sameStream(), l.sameKey())
		if _, err := c.exec(ctx, Statement{SQL: sql, Incoming: replacing.batch}); err != nil {
			return err
		}
	}
	if err := c.rollUpLate(ctx, rule.Declaration, parts); err != nil {
		return err
	}
	if err := c.writeTexts(ctx, rule.Declaration, parts); err != nil {
		return err
	}
	segments := make([]Segment, 0, len(parts))
	for _, part := range parts {
		if !slices.ContainsFunc(part.Verdicts, watermark.Verdict.Stored) {
			continue
		}
		shared := rows.NewBatch(sharedColumns)
		shared.Vectors[0].AppendWord(part.Server)
		if shared.Vectors[1].AppendWord(part.At.UnixMicro()); part.At.IsZero() {
			shared.Vectors = shared.Vectors[:1]
		}
		segments = append(segments, Segment{Shared: shared, Batch: withoutTexts(part.Batch), Verdicts: part.Verdicts})
	}
	if len(segments) == 0 {
		return nil
	}
	return c.append(ctx, rule.TableName(), segments...)
}

// lookUp writes rule 6 as SQL, for a stored row t and an incoming row s. It agrees with [watermark.Rule.Same].
type lookUp struct {
	*watermark.Rule
	*store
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
		return fmt.Sprintf("SELECT s._row, false FROM %s s WHERE EXISTS (SELECT 1 FROM %s t WHERE %s AND t.collection_time = s.collection_time)",
			Incoming, l.source(l.TableName()), l.sameStream())
	}
	hasNulls := nullsIn(incoming)
	stamp := Quote(l.Watermark.Column)
	sameStamps := []string{fmt.Sprintf("t.%s = s.%[1]s", stamp)}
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
	stored := fmt.Sprintf("%s t.%s = s.%[2]s)", peers, stamp)
	if hasNulls(l.Watermark.Column) {
		stored += fmt.Sprintf(" UNION ALL %s s.%s IS NULL) AND t.%[2]s IS NULL", peers, stamp)
	}
	inline := l.RowColumns()
	filled, into := make([]bool, len(inline)), make([]any, len(inline))
	for i := range filled {
		into[i] = &filled[i]
	}
	counts := joinEach(inline, ", ", func(c schemas.Column) string { return "count(*) = count(" + Quote(c.Name) + ")" })
	if err := c.scan(ctx, Statement{SQL: "SELECT " + counts + " FROM (" + stored + ") t", Incoming: incoming}, into, nil); err != nil {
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
	return func(name string) bool {
		return b.Vectors[slices.IndexFunc(b.Vectors, func(v rows.Vector) bool { return v.Name == name })].HasNulls()
	}
}

func (l lookUp) everyColumn(format string) string {
	return "(" + joinEach(l.RowColumns(), " AND ", func(c schemas.Column) string { return "(" + fmt.Sprintf(format, Quote(c.Name)) + ")" }) + ")"
}

func (l lookUp) sameStream() string {
	if l.PerDatabase == "" {
		return "t.server_id = s.server_id"
	}
	return "t.server_id = s.server_id AND " + DatabaseSQL(l.Declaration, "t.") + " = " + DatabaseSQL(l.Declaration, "s.")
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
