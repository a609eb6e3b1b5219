package storage

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

func (s *store) Verify(ctx context.Context, collectors []*schemas.Declaration) error {
	return s.with(ctx, func(c session) error {
		_, err := c.planTables(ctx, collectors)
		return err
	})
}

func (s *store) Prepare(ctx context.Context, collectors []*schemas.Declaration, servers []string, views ...View) error {
	tx, err := BeginLocked(ctx, s, Lock{Table: "store_format"})
	if err != nil {
		return err
	}
	defer tx.Close()
	c := tx.(session) // as Begin made it
	if err := c.migrate(ctx); err != nil {
		return err
	}
	if err := c.prepareTables(ctx, collectors, views); err != nil {
		return err
	}
	if err := c.addServers(ctx, servers); err != nil {
		return err
	}
	return c.Commit(ctx)
}

func (c session) prepareTables(ctx context.Context, collectors []*schemas.Declaration, views []View) error {
	plan, err := c.planTables(ctx, collectors)
	if err != nil {
		return err
	}
	viewPlan, err := c.planViews(ctx, plan, collectors, views)
	if err != nil {
		return err
	}
	if err := c.execAll(ctx, slices.Concat(viewPlan.drops, plan.statements, viewPlan.creates)); err != nil {
		return fmt.Errorf("preparing the collectors' tables: %w", err)
	}
	if err := c.saveViews(ctx, viewPlan); err != nil {
		return err
	}
	return c.saveCensus(ctx, plan.changed)
}

func (s *store) Servers(ctx context.Context) (ids map[string]int64, err error) {
	err = s.with(ctx, func(c session) error {
		if err = c.prepared(ctx); err == nil {
			ids, err = c.servers(ctx)
		}
		return err
	})
	return ids, err
}

func (c session) servers(ctx context.Context) (map[string]int64, error) {
	ids := map[string]int64{}
	var name string
	var id int64
	return ids, c.scan(ctx, Statement{SQL: "SELECT name, server_id FROM servers"}, []any{&name, &id}, func() error {
		ids[name] = id
		return nil
	})
}

func (c session) addServers(ctx context.Context, names []string) error {
	ids, err := c.servers(ctx)
	if err != nil {
		return err
	}
	var last int64
	for _, id := range ids {
		last = max(last, id)
	}
	added := rows.NewBatch(columns("server_id int64", "name text"))
	for _, name := range names {
		if _, ok := ids[name]; !ok {
			last++
			added.Vectors[0].AppendWord(last)
			added.Vectors[1].AppendString(name)
		}
	}
	if added.Len() == 0 {
		return nil
	}
	return c.append(ctx, "servers", Segment{Batch: added})
}

func (s *store) Census(ctx context.Context) (last, former []*schemas.Declaration, err error) {
	err = s.with(ctx, func(c session) error {
		if err := c.prepared(ctx); err != nil {
			return err
		}
		tables, err := c.tables(ctx)
		if err == nil {
			last, former, err = c.census(ctx)
		}
		dropped := func(d *schemas.Declaration) bool { return tables[d.TableName()] == nil }
		last, former = slices.DeleteFunc(last, dropped), slices.DeleteFunc(former, dropped)
		return err
	})
	return last, former, err
}

func (c session) census(ctx context.Context) (last, former []*schemas.Declaration, err error) {
	var plugin, encoded string
	var isFormer bool
	err = c.scan(ctx, Statement{SQL: "SELECT plugin, declaration, former FROM census ORDER BY collector"}, []any{&plugin, &encoded, &isFormer}, func() error {
		d := &schemas.Declaration{Origin: schemas.Origin{Plugin: plugin}}
		if isFormer {
			former = append(former, d)
		} else {
			last = append(last, d)
		}
		return json.Unmarshal([]byte(encoded), d)
	})
	return last, former, err
}

func encode(d *schemas.Declaration) []byte {
	encoded, _ := json.Marshal(d) // it is plain data
	return encoded
}

func sameDeclaration(a, b *schemas.Declaration) bool {
	return a != nil && a.Origin.Plugin == b.Origin.Plugin && bytes.Equal(encode(a), encode(b))
}

func (c session) saveCensus(ctx context.Context, changed []*schemas.Declaration) error {
	if len(changed) == 0 {
		return nil
	}
	b := rows.NewBatch(columns("collector text", "plugin text", "engine text", "kind text", "table_name text", "watermark_column text",
		"utc_twin text", "numeric_twin text", "per_database text", "cacheable bool", "second_writer bool", "declaration text"))
	for _, d := range changed {
		e := d.Census()
		if err := b.AppendRow(e.Collector, e.Plugin, e.Engine, string(e.Kind), e.Table, e.WatermarkColumn,
			e.UTCTwin, e.NumericTwin, e.PerDatabase, e.Cacheable, e.SecondWriter, encode(d)); err != nil {
			return err
		}
	}
	for _, sql := range []string{
		"DELETE FROM census c USING " + Incoming + " s WHERE c.collector = s.collector AND c.table_name = s.table_name",
		"UPDATE census SET former = true WHERE collector IN (SELECT collector FROM " + Incoming + ")",
	} {
		if _, err := c.exec(ctx, Statement{SQL: sql, Incoming: b}); err != nil {
			return err
		}
	}
	return c.append(ctx, "census", Segment{Batch: b})
}

func find(census []*schemas.Declaration, is func(*schemas.Declaration) bool) *schemas.Declaration {
	if i := slices.IndexFunc(census, is); i >= 0 {
		return census[i]
	}
	return nil
}
