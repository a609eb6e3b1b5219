package schemas_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/schemas"
)

const orders = `name: order_events
engine: postgresql
kind: events
interval: 1m
columns:
  - {name: id, type: int64}
  - {name: local_at, type: timestamp}
  - {name: happened_at, type: timestamptz}
  - {name: note, type: text}
key: [id]
watermark:
  column: local_at
  utc_twin: happened_at
  numeric_twin: id
  cacheable: true
  overlap: 2m
  first_run: all
query: |
  SELECT id, local_at, happened_at, note FROM orders
  WHERE (happened_at >= @since_utc AND local_at >= @since_local) OR id >= @since_id
`

const waits = `name: waits
engine: sqlserver
kind: counters
columns:
  - {name: wait, type: text}
  - {name: ms, type: int64, counter: true}
  - {name: started, type: timestamptz}
key: [wait]
epoch: started
query: SELECT 1
`

// edit replaces each old text with the new one that follows it.
func edit(file string, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(file, pair[0]) {
			panic("no " + pair[0])
		}
		file = strings.Replace(file, pair[0], pair[1], 1)
	}
	return file
}

var (
	// Commenting a line out keeps the numbers of the others.
	bareLocal = edit(orders, "utc_twin", "#", "numeric_twin", "#", "overlap", "#", "WHERE", "WHERE local_at >= @since --")
	byID      = edit(bareLocal, "column: local_at", "column: id")
	uncached  = edit(orders, "cacheable", "#")
	writer    = uncached + "second_writer: true\n"
)

// load gives what a user reads about some files, which are named a.yaml, b.yaml and so on.
func load(files ...string) (faults schemas.Faults) {
	var declarations []*schemas.Declaration
	for i, file := range files {
		d, found := schemas.ParseFile(fmt.Sprintf("%c.yaml", 'a'+i), []byte(file))
		if faults = append(faults, found...); d != nil {
			declarations = append(declarations, d)
		}
	}
	faults, _ = errors.AsType[schemas.Faults](append(faults, schemas.Check(declarations)...).Err())
	return faults
}

// wantFaults takes each fault as "line: fields: part of the message".
func wantFaults(t *testing.T, got schemas.Faults, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(f schemas.Fault, want string) bool {
		part, found := strings.CutPrefix(want, fmt.Sprintf("%d: %s: ", f.Line, strings.Join(f.Fields, " ")))
		return found && strings.Contains(f.Message, part) && strings.Contains(f.Message, "; ") // the fix follows the cause
	}) {
		t.Errorf("got:\n%v\nwant:\n%s", got, strings.Join(want, "\n"))
	}
}

func TestSoundDeclarationsLoad(t *testing.T) {
	for _, file := range []string{
		orders, waits, bareLocal, byID, writer,
		edit(orders, "kind: events", "kind: upserts"),
		edit(orders, "key: [id]", "key: [local_at]"),
		edit(bareLocal, "#: 2m", "overlap: 2h"),
		edit(byID, "#: 2m", "overlap: 0"),
		edit(bareLocal, "cacheable", "#") + "per_database: note\n",
		edit(orders, "order_events", strings.Repeat("n", 57)),
		edit(waits, "SELECT 1", "DECLARE @n int = 1; SELECT @n, @@SPID"),
	} {
		if faults := load(file); faults != nil {
			t.Errorf("%s\n%v", file, faults)
		}
	}
}

// Each slip gives its own fault and no other.
func TestRefusals(t *testing.T) {
	const autumn = "would lose the repeated autumn hour"
	for _, c := range []struct{ file, want string }{
		{uncached + "per_database: note", "13: watermark.utc_twin per_database: server-scoped read only"},
		{bareLocal + "per_database: note", "15: watermark.cacheable per_database: per server and collector"},
		{orders + "second_writer: true", "15: watermark.cacheable second_writer: cannot see the other writer"},
		{edit(bareLocal, "key: [id]", "key: [local_at]"), "10: key watermark.column: " + autumn},
		{edit(bareLocal, "key: [id]", "key: [local_at, note]", "cacheable", "#") + "per_database: note", "10: key watermark.column: " + autumn},
		{edit(bareLocal, "#: 2m", "overlap: 119m"), "16: watermark.overlap watermark.column: " + autumn},

		{edit(orders, "column: local_at", "column: locl_at"), `12: watermark.column: did you mean "local_at"?`},
		{edit(byID, "column: id", "column: idd", "#: 2m", "overlap: 500"), `12: watermark.column: did you mean "id"?`},
		{edit(orders, "column: local_at", "column: note"), "12: watermark.column: type timestamp or timestamptz or int64"},
		{edit(orders, "utc_twin: happened_at", "utc_twin: local_at"), "13: watermark.utc_twin: name a column of type timestamptz"},
		{edit(orders, "column: local_at", "column: happened_at"), "13: watermark.utc_twin watermark.column: remove utc_twin"},
		{edit(orders, "numeric_twin: id", "numeric_twin: note"), "14: watermark.numeric_twin: name a column of type int64"},
		{edit(byID, "#: id", "numeric_twin: id"), "14: watermark.numeric_twin watermark.column: already a number"},
		{edit(byID, "#: 2m", "overlap: 2m"), "16: watermark.overlap: counts its overlap in ids"},
		{edit(orders, "overlap: 2m", "overlap: 120"), "16: watermark.overlap: not a duration"},
		{edit(orders, "first_run: all", "first_run: everything"), "17: watermark.first_run: or all"},
		{edit(byID, "first_run: all", "first_run: 24h"), "17: watermark.first_run watermark.column: remove first_run"},
		{edit(orders, "key: [id]", "key: [ident]"), "10: key: not a declared column"},
		{edit(orders, "key: [id]", "key: [id, id]"), "10: key: list it once"},
		{edit(bareLocal, "cacheable", "#") + "per_database: happened_at", "21: per_database: name a column of type text"},

		{edit(orders, "name: order_events", "#"), "2: name: missing"},
		{edit(orders, "engine", "#"), "1: engine: missing"},
		{edit(orders, "kind", "#"), "1: kind: snapshot, counters, events, upserts"},
		{edit(orders, "key", "#"), "1: key: needs a key"},
		{edit(waits, "key", "#"), "1: key: needs a key"},
		{edit(waits, "query", "#"), "1: query: missing"},
		{edit(orders, "column: local_at", "#"), "11: watermark.column: needs a watermark"},
		{edit(orders, ", type: text", ""), "9: columns[3].type: missing"},
		{edit(orders, "name: id, ", ""), "6: columns[0].name: missing"},
		{edit(orders, "kind: events", "kind: snapshot"), "11: watermark kind: keeps no mark"},

		{edit(orders, "order_events", "Order-Events"), "1: name: lower-case letters"},
		{edit(orders, "order_events", strings.Repeat("n", 58)), "1: name: shorten it to 57"},
		{edit(orders, "order_events", "checkpoints"), "1: name: the host uses"},
		{orders + "table: servers", "21: table: the host uses"},
		{edit(orders, "name: note", "name: server_id"), "9: columns[3].name: the host uses"},
		{edit(orders, "name: note", "name: xmin"), "9: columns[3].name: the host uses"},
		{edit(waits, "wait,", "ms_delta,", "[wait]", "[ms_delta]"), "5: columns[0].name: the host uses"},
		{edit(orders, "name: note", "name: id"), "9: columns[3].name: duplicate"},
		{edit(orders, "type: int64", "type: int"), `6: columns[0].type: did you mean "int64"?`},
		{edit(waits, "type: int64", "type: bigint"), "6: columns[1].type: use one of: bool, int64"},
		{edit(orders, "type: text", "type: decimal(39,2)"), "9: columns[3].type: P from 1 to 38"},
		{edit(orders, "postgresql", "postgres"), `2: engine: did you mean "postgresql"?`},
		{edit(waits, "kind: counters", "kind: counter"), `3: kind: did you mean "counters"?`},
		{edit(orders, "interval: 1m", "interval: 50ms"), "4: interval: 100ms or more"},
		{edit(orders, "interval: 1m", "interval: 60"), "4: interval: a number and its unit"},
		{edit(orders, "interval: 1m", "interval: 0s"), "4: interval: more than zero"},

		{edit(orders, "type: int64", "type: int64, counter: true"), "6: columns[0].counter kind: only kind counters"},
		{edit(waits, "type: int64", "type: text"), "6: columns[1].counter: int64, float64 or decimal"},
		{edit(waits, "[wait]", "[ms]"), "6: columns[1].counter key: cannot be in the key"},
		{edit(waits, ", counter: true", ""), "4: columns kind: needs a counter"},
		{edit(waits, "epoch: started", "epoch: wait"), "9: epoch: name a column of type timestamptz"},
		{orders + "epoch: happened_at", "21: epoch kind: only kind counters"},

		{edit(orders, "@since_id", "@since"), "18: query: this watermark gives @since_utc, @since_local, @since_is_utc, @since_id"},
		{edit(waits, "SELECT 1", "SELECT @since, @since"), "10: query: only a collector with a watermark"},

		{edit(orders, "interval", "intervall"), `4: : did you mean "interval"?`},
		{edit(orders, "columns", "colums"), `5: : did you mean "columns"?`},
		{edit(orders, "watermark", "watermarks"), `11: : did you mean "watermark"?`},
		{edit(orders, "utc_twin", "utc-twin"), `13: watermark: did you mean "utc_twin"?`},
		{edit(orders, "query", "qurey"), `18: : did you mean "query"?`},
		{edit(orders, "key: [id]", "key: {id: 1}"), "10: key: expected a list"},
		{edit(orders, "- {name: id, type: int64}", "- id"), "6: columns[0]: expected"},
		{edit(waits, "- {name: wait", "a: {name: wait", "- {name: ms", "b: {name: ms", "- {name: started", "c: {name: started"), "5: columns: expected a list"},
		{edit(waits, "counters", "events", ", counter: true", "", "epoch", "watermark", "SELECT 1", "SELECT @since"), "9: watermark: expected"},
		{edit(orders, "name: order_events", "name: [a]"), "1: name: a single value"},
		{edit(orders, "cacheable: true", "cacheable: maybe"), "15: watermark.cacheable: neither true nor false"},
		{orders + "KIND: upserts", "21: : also on line 3"},
		{orders + "---\n" + waits, "21: : a second document"},
		{edit(orders, "  column", "\tcolumn"), "12: : indent with spaces"},
		{"- " + strings.ReplaceAll(waits, "\n", "\n  "), `1: : expected "key: value" pairs`},
		{edit(orders, "kind: ", "kind:\u00a0"), "3: : no-break space"},
		{"```yaml\n" + orders + "```", "1: : Markdown fence"},
		{"@" + orders, "1: : starts with a symbol"},
		{edit(orders, "[id]", "[*id]"), "0: : put its &anchor above it"},
		{"# to do\n", "0: : the file is empty"},
		{edit(waits, "key", strings.Repeat("  - {name: c, type: text}\n", 498)+"key"), "4: columns: over the limit of 500"},
		{edit(waits, "[wait]", "["+strings.Repeat("wait, ", 17)+"]"), "8: key: over the limit of 16"},
	} {
		t.Run(c.want, func(t *testing.T) { wantFaults(t, load(c.file), c.want) })
	}
}

func TestAllFaultsAreReportedAtOnce(t *testing.T) {
	faults := load(edit(orders, "interval", "intervall", "type: text", "type: string", "key", "#")+"per_database: note", edit(waits, "[wait]", "[w]"))
	wantFaults(t, faults, "1: key: missing", "4: : unknown key", "9: columns[3].type: unknown type",
		"13: watermark.utc_twin per_database: remove", "15: watermark.cacheable per_database: remove", "8: key: not a declared column")
	const want = `a.yaml:15: collector "order_events": watermark.cacheable and per_database: the cache is per server and collector; remove cacheable or per_database`
	if !slices.Contains(strings.Split(faults.Error(), "\n"), want) {
		t.Errorf("no line reads %s in:\n%v", want, faults)
	}
}

func TestTwoCollectorsOnOneTable(t *testing.T) {
	other := func(file string, pairs ...string) string {
		return edit(file, append(pairs, "name: order_events", "name: other")...) + "table: order_events"
	}
	wantFaults(t, load(orders, orders), "1: name: a.yaml declares it too")
	wantFaults(t, load(uncached, other(uncached)), "21: table second_writer: declare second_writer: true on both")
	wantFaults(t, load(writer, other(uncached)), "21: table second_writer: (a.yaml) also writes")
	wantFaults(t, load(writer, other(writer, "type: text", "type: bytes")), "22: table columns key: another shape")
	wantFaults(t, load(writer, other(writer, "key: [id]", "key: [id, note]")), "22: table columns key: another shape")
	wantFaults(t, load(edit(writer, "type: text", "type: decimal"), other(writer, "type: text", "type: decimal(38,12)")))
}

func TestAPluginsFaultNamesThePlugin(t *testing.T) {
	d := &schemas.Declaration{Name: "jobs", Engine: "mine", Kind: schemas.Snapshot, Origin: schemas.Origin{Plugin: "acme"}}
	if got := fmt.Sprint(schemas.Check([]*schemas.Declaration{d}).Err()); !strings.HasPrefix(got, `plugin "acme": collector "jobs": columns: missing`) {
		t.Error(got)
	}
}

func TestDefaultOverlap(t *testing.T) {
	for file, want := range map[string]int64{edit(orders, "overlap", "#"): 120e6, bareLocal: 7200e6, byID: 1000} {
		d, _ := schemas.ParseFile("a.yaml", []byte(file))
		if got, err := d.Overlap(); got != want || err != nil {
			t.Errorf("overlap = %d, %v; want %d", got, err, want)
		}
	}
}
