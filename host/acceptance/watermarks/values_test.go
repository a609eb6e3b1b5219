package watermarks_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
)

const values = `
kind: events
columns:
  - {name: id, type: int64}
  - {name: ratio, type: float64}
  - {name: wait_ms, type: int64}
  - {name: guid, type: text}
  - {name: price, type: decimal(6,2)}
key: [id]
watermark: {column: id}
query: SELECT id AS "ID", ratio, wait_ms, guid, price, 1 AS extra FROM t`

const valuesTable = "id int, ratio float8, wait_ms int, guid uuid, price numeric"

func TestValuesArriveExactly(t *testing.T) {
	onBothStores(t, valuesTable, values, func(f *fixture) {
		f.source.Exec(`INSERT INTO t VALUES (1, 'NaN', 1500000000, '00112233-4455-6677-8899-aabbccddeeff', 1.5), (2, '-Infinity', 1500000000, NULL, NULL), (3, NULL, NULL, NULL, 0)`)
		f.lands(3)
		f.Expect("SELECT sum(wait_ms), count(wait_ms), count(ratio), max(guid) FROM t", "3000000000|2|2|00112233-4455-6677-8899-aabbccddeeff")

		var out strings.Builder
		if err := f.Host().Query(f.Context(), service.QueryRequest{SQL: "SELECT ratio, price FROM t ORDER BY id", Format: "json"}, &out); err != nil {
			f.Fatal(err)
		}
		var got []struct{ Ratio, Price any }
		if err := json.Unmarshal([]byte(out.String()), &got); err != nil || got[0].Ratio != "NaN" || got[0].Price != "1.50" || got[1].Ratio == nil || got[2].Ratio != nil {
			f.Fatalf("%v in %s", err, &out)
		}
	})
}

func TestValueThatDoesNotFitFailsItsRunAlone(t *testing.T) {
	onBothStores(t, valuesTable, values, func(f *fixture) {
		f.Write("collectors/other.yaml", "name: other\nengine: postgresql\nkind: snapshot\ncolumns: [{name: n, type: int64}]\nquery: SELECT 1 AS n")
		f.Configure("servers: [{name: s, url: %q, collectors: [t, other]}]", f.source.URL)
		f.source.Exec("INSERT INTO t (id, price) VALUES (1, 1), (7, 1.234)")
		runs := f.TryCollect()
		if bad := runs[1]; runs[0].RowsStored != 1 || bad.Status != schemas.Data || !strings.Contains(bad.Message, `column "price" of the row with id=7`) {
			f.Fatalf("%+v", runs)
		}
		f.Expect("SELECT count(*) FROM t", "0")

		f.declare(strings.Replace(values, "decimal(6,2)", "decimal(7,3)", 1))
		f.Restart()
		f.Collect()
		f.Expect("SELECT price FROM t ORDER BY id", "1.000", "1.234")
	})
}

func TestCollectorThatGainsAColumnKeepsHistoryAndMark(t *testing.T) {
	onBothStores(t, byTimeTable, strings.Replace(byTime, ", {name: note, type: text}", "", 1), func(f *fixture) {
		f.source.Exec("INSERT INTO t VALUES (1, '2026-06-01 10:00Z', 'a')")
		f.lands(1)
		f.declare(byTime)
		f.Restart()
		f.expectMark("2026-06-01T10:00:00Z")
		f.source.Exec("INSERT INTO t VALUES (2, '2026-06-01 10:01Z', 'b')")
		f.lands(1)
		f.Expect("SELECT id, note IS NULL FROM t ORDER BY 1", "1|true", "2|false")
	})
}
