package schemas_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/tidemark/tidemark/schemas"
)

const prices = `name: prices
description: a/b é 😀
engine: postgresql
kind: upserts
interval: 90s
columns:
  - {name: "no", type: int64}
  - {name: price, type: "decimal(18,2)"}
key: ["no"]
watermark: {column: "no", cacheable: true, overlap: "10"}
query: |
  SELECT '\/'
  FROM t
`

const pricesJSON = "{\n\t" + `"$schema": "collector.schema.json", "name": "prices", "description": "a\/b \u00e9 \ud83d\ude00",
	"engine":"postgresql","kind":"upserts","interval":"1m30s","table":null,
	"columns": [{"name": "no", "type": "int64"}, {"name": "price", "type": "decimal(18,2)"}],
	"key": ["no"], "watermark": {"column": "no", "cacheable": true, "overlap": 10}, "query": "SELECT '\\/'\nFROM t\n"}`

func asUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	want := schemas.Declaration{
		Name: "prices", Description: "a/b é 😀", Engine: "postgresql", Kind: schemas.Upserts, Interval: 90e9, Key: []string{"no"},
		Columns:   []schemas.Column{{Name: "no", Type: "int64"}, {Name: "price", Type: "decimal(18,2)"}},
		Watermark: schemas.Watermark{Column: "no", Cacheable: true, Overlap: "10"}, Query: "SELECT '\\/'\nFROM t\n",
	}
	crlf := strings.ReplaceAll(prices, "\n", "\r\n")
	for name, file := range map[string]string{
		"plain":            prices,
		"BOM and CRLF":     "\uFEFF" + crlf,
		"UTF-16 LE":        asUTF16(crlf, binary.LittleEndian),
		"UTF-16 BE":        asUTF16(prices, binary.BigEndian),
		"JSON":             pricesJSON,
		"JSON with BOM":    "\uFEFF" + pricesJSON,
		"document markers": "%YAML 1.1\n---\n" + prices + "...\n---\n# nothing\n",
		"letter case":      edit(prices, "name: prices", "Name: prices", "postgresql", "PostgreSQL", "upserts", "UPSERTS", "90s", "90 S", "int64", "Int64", "true", "True"),
		"no quotes":        strings.ReplaceAll(prices, `"`, ""),
		"spaced decimal":   edit(prices, `{name: price, type: "decimal(18,2)"}`, "{type: DECIMAL(18, 2), name: price}"),
		"loose values":     edit(prices, `["no"]`, "no", "true", `"yes"`),
		"anchors":          edit(prices, `name: "no"`, "name: &id no", `["no"]`, "[*id]", `column: "no"`, "column: *id"),
		"merges":           edit(prices, `- {name: "no"`, `- &first {name: "no"`, "{name: price,", "{name: price, <<: *first,"),
		"shallow merges":   prices + "<<: [{kind: events, watermark: {first_run: 1h}}, {table: ~}, {table: other}]",
	} {
		d, faults := schemas.ParseFile("a.yaml", []byte(file))
		if faults != nil {
			t.Errorf("%s: %v", name, faults)
		} else if d.Origin = (schemas.Origin{}); !reflect.DeepEqual(*d, want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", name, *d, want)
		}
	}
}

func TestOtherEncodingsAreRefusedWithTheFix(t *testing.T) {
	wantFaults(t, load(edit(prices, "é 😀", "\xe9 x")), "0: : save the file as UTF-8")
	wantFaults(t, load(asUTF16(waits, binary.LittleEndian)[2:]), "0: : save the file as UTF-8")
}

type settings struct {
	Count   int            `yaml:"count"`
	Enabled *bool          `yaml:"enabled"`
	Options map[string]any `yaml:"options"`
}

func TestUntypedValuesBecomeJSON(t *testing.T) {
	var s settings
	_, faults := schemas.DecodeYAML("a.yaml", []byte(`{count: 010, enabled: off, options: {Day: 2026-11-01, list: [1, 1.5, "2", no, true, ~], by: {1: {}}}}`), &s)
	got, err := json.Marshal(s)
	if want := `{"Count":10,"Enabled":false,"Options":{"Day":"2026-11-01","by":{"1":{}},"list":[1,1.5,"2","no",true,null]}}`; string(got) != want || err != nil || faults != nil {
		t.Errorf("got  %s %v %v\nwant %s", got, err, faults, want)
	}
	_, faults = schemas.DecodeYAML("a.yaml", []byte("count: 1.5"), &s)
	wantFaults(t, faults, "1: count: not a whole number")
}

func bomb(use string) string {
	file := "options:\n  a0: &a0 {x: 1}\n"
	for i := range 12 {
		file += fmt.Sprintf("  a%[1]d: &a%[1]d "+use+"\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	return file
}

func TestFilesThatWouldNeverFinishAreRefused(t *testing.T) {
	for want, file := range map[string]string{
		"8: : with its aliases written out":          bomb("[%[2]s]"),
		"8: : over 500000 values":                    bomb("{<<: [%[2]s]}"),
		"2: : with its aliases":                      "count: &a " + strings.Repeat("x", 1<<20) + "\noptions: {a: [" + strings.Repeat("*a, ", 100) + "]}",
		"2: : the alias *a is inside its own":        "options: &a\n  <<: *a",
		"1: : the alias *b is inside its own":        "options: &b {a: [*b]}",
		"1: : nested over 32 deep":                   "options: {a: " + strings.Repeat("[", 40) + strings.Repeat("]", 40) + "}",
		"0: : over 4 MiB":                            strings.Repeat("#", schemas.MaxFileSize+1),
		"1: options: give it the alias of a mapping": "options: {<<: 1}",
	} {
		_, faults := schemas.DecodeYAML("a.yaml", []byte(file), new(settings))
		wantFaults(t, faults, want)
	}
}

func TestFaultsOfOneFileAreCapped(t *testing.T) {
	var file strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&file, "key%d: 1\n", i)
	}
	if _, faults := schemas.DecodeYAML("a.yaml", []byte(file.String()), new(settings)); len(faults) != 100 {
		t.Errorf("%d faults", len(faults))
	}
}

func FuzzParseFile(f *testing.F) {
	for _, seed := range []string{orders, waits, prices, pricesJSON, asUTF16(waits, binary.BigEndian), bomb("{<<: [%[2]s]}"), "&a {<<: *a}", "count: 1\nenabled: no\noptions: {a: [1, {b: ~}]}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		_, _ = schemas.DecodeYAML("a.yaml", []byte(file), new(settings))
		faults := load(file)
		for _, fault := range faults {
			if fault.File != "a.yaml" || fault.Message == "" {
				t.Errorf("a fault without its file or message: %#v", fault)
			}
		}
		if faults != nil {
			return
		}
		// The host relies on all this without checking again.
		d, _ := schemas.ParseFile("a.yaml", []byte(file))
		_, overlapErr := d.Overlap()
		_, _, firstRunErr := d.FirstRun()
		if overlapErr != nil || firstRunErr != nil || len(d.Columns) == 0 || d.Kind.Watermarked() && (d.Index(d.Watermark.Column) < 0 || len(d.Key) == 0) {
			t.Errorf("accepted %+v", d)
		}
		for _, name := range d.Key {
			if d.TypeOf(name).Base() == "" {
				t.Errorf("accepted the key %q", name)
			}
		}
	})
}

func TestNumbersAndListsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		`{limit: "85.5", tags: "a, b"}`: `85.5 ["a, b"] 0`,
		"limit: 010\ntags: prod, eu,":   `10 ["prod" "eu"] 0`,
		"limit: 1e3\ntags: a,b":         `1000 ["a" "b"] 0`,
		"limit: 0,5":                    `0 [] 1`,
	} {
		var got struct {
			Limit float64  `yaml:"limit"`
			Tags  []string `yaml:"tags"`
		}
		_, faults := schemas.DecodeYAML("f", []byte(text), &got)
		if got := fmt.Sprintf("%v %q %d", got.Limit, got.Tags, len(faults)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
