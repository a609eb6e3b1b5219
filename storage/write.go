package storage

import (
	"context"
	"fmt"
	"slices"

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
		l := c.lookUp(rule, unsure.batch)
		agreeing, err := c.agreeingSQL(ctx, l, match, unsure.batch)
		if err != nil {
			return err
		}
		statement := Statement{SQL: l.sql(match, unsure.batch) + agreeing, Incoming: unsure.batch, Bounded: l.bounded()}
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
		l := c.lookUp(rule, replacing.batch)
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
