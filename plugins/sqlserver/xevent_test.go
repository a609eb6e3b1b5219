package sqlserver

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const head = `<event name="wait_info" timestamp="2026-03-02T10:00:00.123Z">`

func TestDecodeEvents(t *testing.T) {
	for name, c := range map[string]struct {
		document, want    string
		truncated, broken bool
	}{
		"nested events":     {document: head + `<events><event name="inner"/></events></event>`},
		"control character": {document: head + "<value>a&#x0;\x01b</value></event>", want: head + "<value>a\uFFFD\uFFFDb</value></event>"},
		"credential": {
			document: head + `<value><![CDATA[IF 1 < 2 ALTER LOGIN a WITH PASSWORD = 'hunter2']]></value><value>7</value></event>`,
			want:     head + `<value>IF 1 &lt; 2 ALTER LOGIN a WITH PASSWORD = ***</value><value>7</value></event>`,
		},
		"cut ring buffer": {document: `<RingBufferTarget truncated="1">` + head + `</event></RingBufferTarget>`, want: head + `</event>`, truncated: true},
		"broken":          {document: head + `<value>a</value><`, want: head + `<value>a</value>`, broken: true},
	} {
		if c.want == "" {
			c.want = c.document
		}
		events, truncated, err := decodeEvents(c.document)
		if len(events) != 1 || events[0].xml != c.want || events[0].name != "wait_info" || events[0].at.V.Nanosecond() != 123e6 || truncated != c.truncated || (err != nil) != c.broken {
			t.Errorf("%s: got %+v, truncated %t, %v", name, events, truncated, err)
		}
	}
}

func TestAnEventWithATickCountForAStampIsKept(t *testing.T) {
	events, _, err := decodeEvents(`<event name="wait_info" timestamp="18446744070113720036"/>`)
	if err != nil || len(events) != 1 || events[0].at.Valid {
		t.Errorf("got %+v, %v", events, err)
	}
}

func TestCapturedEventsDecodeUnchanged(t *testing.T) {
	paths, _ := filepath.Glob(shared(t, "samples/system-health/*.xml"))
	rings, _ := filepath.Glob(shared(t, "samples/xevents/ring-buffer-*.xml"))
	if len(paths) == 0 || len(rings) == 0 {
		t.Fatal("no samples")
	}
	for _, path := range append(paths, rings...) {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		events, _, err := decodeEvents(string(content))
		if err != nil || len(events) == 0 {
			t.Errorf("%s: %d events, %v", path, len(events), err)
		}
		for _, e := range events {
			if e.name == "" || !e.at.Valid || !strings.Contains(string(content), e.xml) {
				t.Errorf("%s: got %.300v", path, e)
			}
		}
	}
}

func FuzzDecodeEvents(f *testing.F) {
	f.Add(head + `<value>pwd=&lt;x</value><a/></event>`)
	f.Fuzz(func(t *testing.T, document string) {
		events, _, err := decodeEvents(document)
		for _, e := range events {
			if invalid := xml.Unmarshal([]byte(e.xml), new(struct{})); err == nil && invalid != nil {
				t.Errorf("%q is no longer XML: %v", e.xml, invalid)
			}
		}
	})
}
