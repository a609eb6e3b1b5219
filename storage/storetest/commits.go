package storetest

import (
	"errors"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

func everyTypeComesBack(f *fixture) {
	rule := f.prepare("n int64, b bool, f float64, d decimal, p decimal(4,2), w decimal(18,0), s text, y bytes, l timestamp, u timestamptz", "kind: snapshot")
	long := strings.Repeat("é", 100_000) // longer than a COPY buffer
	f.add(rule, 1,
		[]any{int64(math.MinInt64), true, math.NaN(), "-99999999999999999999999999.999999999999", "99.99", "0", `'; "\ 😀`, []byte{0, 255}, "0001-01-01", "1969-12-31T23:59:59.999999Z"},
		[]any{0, nil, nil, nil, nil, nil, nil, nil, nil, nil},
		[]any{1, false, math.Inf(-1), "0.000000000001", "-0.01", "100000000", "", []byte{}, "2026-11-01T01:30:00.654321", "9999-12-31T23:59:59.999999Z"},
		[]any{int64(math.MaxInt64), nil, 0.1, "10000", nil, nil, long, nil, nil, nil},
	)
	f.expect("SELECT n, b, f, d, p, w, s, y, l, u FROM t ORDER BY n",
		`-9223372036854775808|true|NaN|-99999999999999999999999999.999999999999|99.99|0|'; "\ 😀|\x00ff|0001-01-01T00:00:00|1969-12-31T23:59:59.999999Z`,
		"0|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL",
		`1|false|-Inf|0.000000000001|-0.01|100000000||\x|2026-11-01T01:30:00.654321|9999-12-31T23:59:59.999999Z`,
		"9223372036854775807|NULL|0.1|10000.000000000000|NULL|NULL|"+long+"|NULL|NULL|NULL")
	f.expect("SELECT DISTINCT server_id, collection_time FROM t", "1|2026-06-01T12:00:00Z")
}

var first = storage.Stream{Server: 1, Collector: "t"}

func fullCheckpoint() storage.Checkpoint {
	return storage.Checkpoint{
		Position: watermark.Position{Mark: 10, Frame: watermark.UTC, Number: watermark.Every, Seal: -3, SealTwin: watermark.None, Latest: 12, Started: true, Pinned: true},
		State:    []byte{0, 1}, Baselines: watermark.Baselines{Base: []byte{2}, Changes: []byte{3}}, Rebased: true, Committed: noon,
	}
}

func rowsAndCheckpointCommitTogether(f *fixture) {
	rule, cp := f.prepare("id int64, at timestamptz", eventsByID), fullCheckpoint()
	run := func(end error) error {
		return f.transact(func(tx storage.Tx) error {
			line := &storage.Run{At: noon, Duration: 1500 * time.Microsecond, Status: schemas.OK, RowsRead: 2, RowsStored: 1, Message: "it's fine"}
			return errors.Join(tx.Write(f.Context(), rule, []storage.Part{f.part(rule, 1, watermark.New, []any{1, noon})}),
				tx.Save(f.Context(), []storage.Record{{Stream: first, Checkpoint: &cp, Run: line}}), end)
		})
	}
	const counts = "SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM checkpoints), (SELECT count(*) FROM collection_log)"
	f.refused(run(errors.New("crash")), "crash")
	f.expect(counts, "0|0|0")
	f.check(run(nil))
	f.close()
	f.open()
	f.expect(counts, "1|1|1")
	f.expect("SELECT * FROM collection_log", "1|t||2026-06-01T12:00:00Z|1.5|ok|2|1|it's fine")
	if cp.Version, cp.Rebased = 1, false; !reflect.DeepEqual(f.checkpoint(), cp) {
		f.Fatalf("read back %+v, want %+v", f.checkpoint(), cp)
	}
}

// A store as the first release left it must open whole, and its checkpoint read the same, in every later one.
func firstFormatReads(f *fixture) {
	tables, err := os.ReadFile("../migrations/0001_host_tables.sql")
	f.check(err)
	f.behindItsBack(string(tables) + `INSERT INTO store_format VALUES (1); INSERT INTO servers VALUES (1, 'a');
		CREATE TABLE t (server_id bigint NOT NULL, collection_time timestamptz NOT NULL, id bigint, "at" timestamptz);
		INSERT INTO t VALUES (1, now(), 42, now());
		INSERT INTO checkpoints (server_id, collector, database_name, version, mark, frame, numeric_mark, seal, seal_twin, latest, flags, baselines)
		VALUES (1, 't', '', 7, 100, 'local', 5, 50, 60, 110, 10, 'old')`)
	f.prepare("id int64, at timestamptz", eventsByID)
	f.expect("SELECT name, id FROM t JOIN servers USING (server_id)", "a|42")
	want := watermark.Position{Mark: 100, Frame: watermark.Local, Number: 5, Seal: 50, SealTwin: 60, Latest: 110, Settled: true, Reseeded: true}
	if got := f.checkpoint(); got.Version != 7 || got.Position != want {
		f.Fatalf("got %+v, want version 7 and %+v", got, want)
	}
}

func staleVersionIsRefused(f *fixture) {
	f.prepare("id int64, at timestamptz", eventsByID)
	cp, other := fullCheckpoint(), storage.NewCheckpoint()
	f.check(f.save(storage.Record{Stream: first, Checkpoint: &cp}))
	err := f.save(storage.Record{Stream: storage.Stream{Server: 2, Collector: "t"}, Checkpoint: &other}, storage.Record{Stream: first, Checkpoint: &cp})
	if !errors.Is(err, storage.ErrStale) {
		f.Fatalf("saving version 0 twice: %v", err)
	}
	f.expect("SELECT server_id, version FROM checkpoints", "1|1")
}

func failedRunLeavesCheckpoint(f *fixture) {
	f.prepare("id int64, at timestamptz", eventsByID)
	cp := fullCheckpoint()
	f.check(f.save(storage.Record{Stream: first, Checkpoint: &cp, Run: &storage.Run{At: noon, Status: schemas.OK, RowsDropped: 3, Report: "{}"}}))
	f.check(f.save(storage.Record{Stream: first, Run: &storage.Run{At: minute(1), Status: schemas.Permission, Failed: true, RowsDropped: 4, Message: "no"}}))
	if cp.Version, cp.Failing, cp.Rebased = 1, true, false; !reflect.DeepEqual(f.checkpoint(), cp) {
		f.Fatalf("read back %+v, want %+v", f.checkpoint(), cp)
	}
	statuses, err := f.store.Statuses(f.Context())
	f.check(err)
	want := storage.Status{Stream: first, Position: cp.Position, LastSuccess: noon,
		Last: storage.Run{At: minute(1), Status: schemas.Permission, Failed: true, RowsDropped: 7, Message: "no", Report: "{}"}}
	if !slices.Equal(statuses, []storage.Status{want}) {
		f.Fatalf("got %+v, want %+v", statuses, want)
	}
}

func failedWriteCannotCommit(f *fixture) {
	rule := f.prepare("id int64, at timestamptz", eventsByID)
	unprepared := f.declare("id int64, at timestamptz, extra text", eventsByID)
	err := f.transact(func(tx storage.Tx) error {
		f.check(tx.Write(f.Context(), rule, []storage.Part{f.part(rule, 1, watermark.New, []any{1, noon})}))
		if err := tx.Write(f.Context(), unprepared, []storage.Part{f.part(unprepared, 1, watermark.New, []any{2, noon, "x"})}); err == nil || errors.Is(err, storage.ErrUnavailable) {
			f.Fatalf("writing a column that the table lacks: %v", err)
		}
		return nil // a careless caller
	})
	if err == nil {
		f.Fatal("the commit reported success")
	}
	f.expect("SELECT count(*) FROM t", "0")
}

func lockHasOneHolder(f *fixture) {
	a, b, c := storage.Lock{Table: "t", Server: 1}, storage.Lock{Table: "t", Server: 2}, storage.Lock{Table: "u", Server: 1}
	begin := func(wantBusy []storage.Lock, locks ...storage.Lock) storage.Tx {
		tx, busy, err := f.store.Begin(f.Context(), locks)
		if f.check(err); !slices.Equal(busy, wantBusy) {
			tx.Close()
			f.Fatalf("asking for %v: busy %v, want %v", locks, busy, wantBusy)
		}
		return tx
	}
	holder := begin(nil, a, a)
	begin([]storage.Lock{a}, b, a, c).Close()
	holder.Close()
	begin(nil, a, b, c).Close()
}
