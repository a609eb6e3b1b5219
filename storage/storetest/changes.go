package storetest

import (
	"errors"
	"maps"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

func tableGainsColumns(f *fixture) {
	rule, cp := f.prepare("id int64, at timestamptz, gone text, price decimal(4,1), n int64", eventsByID), fullCheckpoint()
	f.add(rule, 1, []any{1, noon, "kept", "123.4", 7})
	f.check(f.save(storage.Record{Stream: first, Checkpoint: &cp}))

	rule = f.prepare("added bool, at timestamptz, id int64, price decimal(20,3), n decimal(22,2)", eventsByID)
	f.add(rule, 1, []any{true, noon, 2, "0.001", "0.5"})
	f.expect("SELECT id, gone, added, price, n FROM t ORDER BY id", "1|kept|NULL|123.400|7.00", "2|NULL|true|0.001|0.50")
	if got := f.checkpoint().Position; got != cp.Position {
		f.Fatalf("the mark became %+v", got)
	}
}

func lossyChangeIsRefused(f *fixture) {
	const columns, twin = "id int64, l timestamp, u timestamptz, db text, price decimal(6,2)", "key: [id]\nwatermark: {column: l, utc_twin: u}"
	rule := f.prepare(columns, "kind: events\n"+twin)
	f.add(rule, 1, []any{1, noon, noon, "x", "1.25"})
	for field, changed := range map[string]*watermark.Rule{
		"columns[3].type":    f.declare("id int64, l timestamp, u timestamptz, db int64, price decimal(6,2), extra text", "kind: events\n"+twin),
		"columns[4].type":    f.declare("id int64, l timestamp, u timestamptz, db text, price decimal(6,1), extra text", "kind: events\n"+twin),
		"kind":               f.declare(columns+", extra text", "kind: upserts\n"+twin),
		"watermark.column":   f.declare(columns+", extra text", "kind: events\nkey: [id]\nwatermark: {column: u}"),
		"watermark.utc_twin": f.declare(columns+", extra text", "kind: events\nkey: [id]\nwatermark: {column: l}"),
	} {
		f.refused(f.store.Verify(f.Context(), []*schemas.Declaration{changed.Declaration}), "t.yaml:", field, "add table:")
		f.refused(f.tryPrepare(changed), field)
	}
	f.expect("SELECT * FROM t", "1|2026-06-01T12:00:00Z|1|2026-06-01T12:00:00|2026-06-01T12:00:00Z|x|1.25")
}

// A first try with the wrong type stores nothing, and must not stand in the way of the second.
func unusedColumnCanChangeType(f *fixture) {
	f.prepare("id text, at timestamp", "kind: upserts\nkey: [id]\nwatermark: {column: at}")
	rule := f.prepare("id int64, at timestamptz", eventsByID)
	f.write(rule, f.part(rule, 1, watermark.Unsure, []any{1, noon}))
	f.expect("SELECT id, t.at FROM t", "1|2026-06-01T12:00:00Z")
}

func anotherTableStartsAgain(f *fixture) {
	rule, cp := f.prepare("id int64, at timestamptz", eventsByID), fullCheckpoint()
	f.add(rule, 1, []any{1, noon})
	f.check(f.save(storage.Record{Stream: first, Checkpoint: &cp}))
	f.prepare("id text, at timestamptz", eventsByID+"\ntable: t2")
	f.expect("SELECT (SELECT count(*) FROM checkpoints), (SELECT count(*) FROM t2)", "0|0")
	f.expect("SELECT id FROM t", "1")
	last, former, err := f.store.Census(f.Context())
	if f.check(err); len(last) != 1 || last[0].TableName() != "t2" || len(former) != 1 || former[0].TableName() != "t" {
		f.Fatalf("the census has %v, and formerly %v", last, former)
	}
}

func foreignTableIsLeftAlone(f *fixture) {
	f.behindItsBack("CREATE TABLE t (id bigint)")
	f.refused(f.tryPrepare(f.declare("id int64, at timestamptz", eventsByID)), `table "t" that is not Tidemark's`)
	if _, err := f.store.Servers(f.Context()); !errors.Is(err, storage.ErrEmpty) {
		f.Fatalf("a refused load left the store prepared: %v", err)
	}
}

func newerStoreIsRefusedUntouched(f *fixture) {
	f.prepare("id int64, at timestamptz", eventsByID)
	f.close()
	f.database.Exec("UPDATE store_format SET version = version + 1")
	before := f.database.Fingerprint()
	_, err := f.database.Open()
	if f.refused(err, "newer release", "upgrade Tidemark"); f.database.Fingerprint() != before {
		f.Fatal("the store changed")
	}
}

func verifyAndRehearseWriteNothing(f *fixture) {
	f.add(f.prepare("id int64, at timestamptz", eventsByID), 1, []any{1, noon})
	f.close()
	before := f.database.Fingerprint()
	f.open()

	wider := f.declare("id int64, at timestamptz, added text", eventsByID)
	f.check(f.store.Verify(f.Context(), []*schemas.Declaration{wider.Declaration}))
	rehearsal, err := f.store.Rehearse(f.Context(), []*schemas.Declaration{wider.Declaration})
	f.check(err)
	f.store = rehearsal
	part, cp := f.part(wider, 1, watermark.Unsure, []any{1, noon, "x"}, []any{2, noon, "y"}), fullCheckpoint()
	if f.write(wider, part); part.Verdicts[0] != watermark.Held || part.Verdicts[1] != watermark.New {
		f.Fatalf("the rehearsal's verdicts: %v", part.Verdicts)
	}
	f.check(f.save(storage.Record{Stream: first, Checkpoint: &cp}))
	if f.close(); f.database.Fingerprint() != before {
		f.Fatal("the store changed")
	}
}

func serversKeepTheirIDs(f *fixture) {
	f.check(f.store.Prepare(f.Context(), nil, []string{"a", `db1\SALES,50123`}))
	f.check(f.store.Prepare(f.Context(), nil, []string{"o'brien", `db1\SALES,50123`}))
	ids, err := f.store.Servers(f.Context())
	if f.check(err); !maps.Equal(ids, map[string]int64{"a": 1, `db1\SALES,50123`: 2, "o'brien": 3}) {
		f.Fatal(ids)
	}
}

func keywordsStayNames(f *fixture) {
	rule := f.prepare("select int64, order timestamptz, t text, s text, rowid int64", "table: user\nkind: upserts\nkey: [select]\nper_database: t\nwatermark: {column: order}")
	for _, value := range []string{"old", "new"} {
		f.write(rule, f.part(rule, 1, watermark.Unsure, []any{1, noon, "db", value, 5}, []any{2, noon, "db", "same", 5}))
	}
	f.expect(`SELECT "select", s FROM "user" ORDER BY 1`, "1|new", "2|same")
	f.expectMaxima(rule, 1, []string{"db"}, watermark.Maxima{Column: at(0), Twin: none, Number: none, Keyless: none, Latest: at(0)})
}
