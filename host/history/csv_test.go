package history_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func wantRows(t *testing.T, content, want string) {
	t.Helper()
	if got, _, err := readBatches(save(t, []byte(content))); err != nil || spell(got...) != want {
		t.Errorf("%.200q\n got %q, %v\nwant %q", content, spell(got...), err, want)
	}
}

func wantError(t *testing.T, content, want string) {
	t.Helper()
	if got, _, err := readBatches(save(t, []byte(content))); err == nil || !strings.Contains(err.Error(), "history.dat: ") || !strings.Contains(err.Error(), want) {
		t.Errorf("%.200q\n got %q, %v\nwant an error with %q", content, spell(got...), err, want)
	}
}

func TestWaysToSaveACSV(t *testing.T) {
	const clean = "id,local_at,note\n1,2024-01-31 13:05:00,é\n2,2024-02-01 00:00:00,b\n"
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t", "\n", "\r\n"))
	for _, content := range []string{
		clean, "\ufeff" + clean, utf16, strings.TrimSpace(clean),
		replace("\n", "\r\n"), replace("\n", "\r"), replace("\n", "\r\r\n"),
		replace(",", ";"), replace(",", "|"), replace(",", ", "), replace("\n", ",\n"), replace("é", "é,,"), replace("note", "note,"),
		replace("id,local_at", `"ID",Local At`), replace("local_at", "LocalAt"),
		replace("\n", "\n\n,,\n"), "sep=;\n" + replace(",", ";"), "Orders, \"by id\n\nid\n" + clean,
		replace("note\n", "note\n--,--------,----\n") + "\n(2 rows affected)\n", replace("é\n", "é\nid,local_at,note\n"),
		"server_id,note,id,local_at\n9,é,1,2024-01-31T13:05\n9,b,2,2024-02-01\n",
		" id |      local_at       | note \n----+---------------------+------\n  1 | 2024-01-31 13:05:00 | é\n  2 | 2024-02-01 00:00:00 | b\n(2 rows)\n",
	} {
		wantRows(t, content, "1 2024-01-31T13:05:00 [é]; 2 2024-02-01T00:00:00 [b]")
	}
}

func TestTimeSpellings(t *testing.T) {
	for _, text := range []string{
		"2024-01-31T13:05:00Z", "2024-01-31 13:05:00+00", "2024-01-31 18:35:00+05:30", "2024-01-31 08:05:00.0000009 -05:00", "2024-01-31 13:05:00 UTC",
		"2024-01-31 13:05:00.000", "2024/1/31 13:05", "1/31/2024 1:05 PM", "1/31/2024 1:05:00\u202fpm", "31/01/2024 13:05", "31.01.2024 13:05:00,000",
		"31-Jan-2024 13:05", "Jan 31 2024  1:05PM", "Wednesday, January 31, 2024 1:05 PM", "Wed, 31 Jan 2024 13:05:00 GMT", "20240131T130500Z",
	} {
		wantRows(t, "id;at\n1;"+text, "1 2024-01-31T13:05:00Z")
	}
}

func TestValues(t *testing.T) {
	for content, want := range map[string]string{
		"id,at\n1,01/02/2024\n2,13/02/2024":            "1 2024-02-01T00:00:00Z; 2 2024-02-13T00:00:00Z",
		"id,at\n1,01/02/2024 12:05 AM\n2,02/13/2024":   "1 2024-01-02T00:05:00Z; 2 2024-02-13T00:00:00Z",
		"id,at\n1,01.02.2024\n2,3/3/2024":              "1 2024-02-01T00:00:00Z; 2 2024-03-03T00:00:00Z",
		"id,at\n1,01.02.2024\n2,01.13.2024":            "1 2024-01-02T00:00:00Z; 2 2024-01-13T00:00:00Z",
		"id,load\n1,1.234\n2,-Infinity\n3,1E-3\n+4,.5": "1 1.234; 2 -Inf; 3 0.001; 4 0.5",
		"id;load\n1;1.234\n2;0,5":                      "1 1234; 2 0.5",
		"id;load\n1;1.234\n2;0.5":                      "1 1.234; 2 0.5",
		"id\tload\n1\t1,234\n2\t1 234,5":               "1 1.234; 2 1234.5",
		"id,price\n\"1,234\",\"1,234,567.5\"\n7.00,−2": "1234 1234567.500; 7 -2.000",
		"id,paid,hash\n1,t,\\x0aff\n2,FALSE,0x\n3,1,":  `1 true \x0aff; 2 false \x; 3 true`,
		"id,note\n1,\"a\r\n\"\"b\"\"\"\n2, 5\" disk ":  "1 [a\r\n\"b\"]; 2 [ 5\" disk ]",
		"id,note\n1,a\x00\xff":                         "1 [a\ufffd\ufffd]",
		"id,note\n1,\"'=1\"\n2,'-1'::int\n3,\"'a,b'\"": "1 [=1]; 2 ['-1'::int]; 3 ['a,b']",
		"id,collection_time\n1,2024-01-31 13:05:00.5Z": "1 2024-01-31T13:05:00.5Z",
		"id,note\n": "",

		// psql, then SSMS, then files with no NULL outside their text.
		"id,load,note\n1,,NULL\n2,1,\n3,1,\"\"": "1 [NULL]; 2 1; 3 1 []",
		"id,load,note\n1,NULL,NULL\n2,1,":       "1; 2 1 []",
		"id,load,note\n1,N/A,N/A\n2,1,None":     "1; 2 1 [None]",
		"id,note\n1,NULL\n2,\"NULL\"\n3,NA":     "1; 2 [NULL]; 3 [NA]",
		"id,note\n1,NULL\n2,\n3,\"\"":           "1 [NULL]; 2; 3 []",
	} {
		wantRows(t, content, want)
	}
}

func TestRefusals(t *testing.T) {
	for content, want := range map[string]string{
		"":                                    "no header",
		"1,2\n3,4":                            `the header ("1, 2") names no column of collector "orders"`,
		"note,at\nx,2024-01-01":               `lacks "id", the watermark column`,
		"id,ID\n1,2":                          `names column "id" twice`,
		"PK\x03\x04":                          "workbook",
		"i\x00d\x00":                          "CSV UTF-8",
		"id,note\n1,\"a\nb\"\n1.5,c":          `line 4, column "id": type int64 cannot hold "1.5" exactly; correct the value`,
		"id\n1.234":                           "cannot hold",
		"id\n9223372036854775808":             "cannot hold",
		"id\n1.23457E+15":                     "rounded by a spreadsheet",
		"id,price\n1,0.0001":                  "decimal(12,3) cannot hold",
		"id,load\n1,9007199254740993":         "cannot hold",
		"id,load\n1,$5":                       "cannot hold",
		"id,paid\n1,2":                        "not a bool",
		"id,hash\n1,abcd":                     "in hex",
		"id,at\n1,2024-02-30 00:00:00":        "not a time",
		"id,at\n1,45322.5":                    "count of days",
		"id,at\n1,2024-01-31 13:05 EST":       "not a time",
		"id,at\n1,1/31/2024 13:05 PM":         "not a time",
		"id,local_at\n1,2024-01-31T13:05:00Z": "without a zone",
		"id,at\n1,01/02/2024":                 `"01/02/2024" is ambiguous`,
		"id,at\n1,1/13/2024\n2,13/1/2024\n3,1/2/2024": `line 4, column "at": "1/2/2024" is ambiguous`,
		"id,at\n1,31/01/24":                           "four-digit year",
		"id;load\n1;1.234":                            `"1.234" is ambiguous in a file with ';'`,
		"id,load\n1,\"1,234\"":                        "ambiguous",
		"id,note\n1,NULL\n2,":                         "either could mean NULL",
		"id,note\n1,a,b":                              "line 2 has 3 fields, but the header has 2",
		"id,note\n1,a\n2":                             "line 3 has 1 fields",
		"id,note\n1,\"a\n2,b":                         "line 2: a quote is never closed",
		"id,note\n1,\"a\"b":                           "after its closing quote",
	} {
		wantError(t, content, want)
	}
}

func TestNotes(t *testing.T) {
	_, notes, err := readBatches(save(t, []byte("Orders\nserver_id,id,note,colour\n\n1,2,\xff,red\n1,3,\"'=1\",red\n")))
	want := `ignored columns that collector "orders" does not declare: "server_id", "colour"
columns that the file lacks are NULL: at, local_at, load, price, paid, hash
took line 2 as the header, and skipped what is above it
lines skipped as empty, a repeated header, a rule or a row count: 1
values that lost the apostrophe which kept a spreadsheet from running them: 1
some text held NUL or was not UTF-8; those bytes became U+FFFD (in Excel, save as "CSV UTF-8")`
	if got := strings.Join(notes, "\n"); err != nil || got != want {
		t.Errorf("got %v:\n%s", err, got)
	}
}
