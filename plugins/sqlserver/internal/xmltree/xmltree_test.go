package xmltree

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestParse(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="utf-16"?><a> é </a>`)
	for name, c := range map[string]struct {
		source, xml, text string
		broken            bool
	}{
		"as written":         {source: "<a  b='1'>\n x <c/><![CDATA[<y>]]></a>", xml: "<a  b='1'>\n x <c/><![CDATA[<y>]]></a>", text: "x <y>"},
		"UTF-16":             {source: utf16, xml: "<a> é </a>", text: "é"},
		"declared as UTF-16": {source: "\uFEFF" + `<?xml version="1.0" encoding="utf-16"?><a>é</a>`, xml: "<a>é</a>", text: "é"},
		"illegal characters": {source: "<a>&#x0;\x01\xff</a>", xml: "<a>\uFFFD\uFFFD\uFFFD</a>", text: "\uFFFD\uFFFD\uFFFD"},
		"credential in pieces": {
			source: `<a><![CDATA[IF 1 < 2 ALTER LOGIN b WITH PASS]]>WORD = <![CDATA['hunter2']]></a>`,
			xml:    `<a>IF 1 &lt; 2 ALTER LOGIN b WITH PASSWORD = ***</a>`, text: "IF 1 < 2 ALTER LOGIN b WITH PASSWORD = ***",
		},
		"credential in an attribute": {source: `<a x:b="1&lt;" c="Uid=sa;Pwd=hunter2"/>`, xml: `<a x:b="1&lt;" c="Uid=sa;Pwd=***"/>`},
		"cut in a credential":        {source: `<a>pwd=hunt`, xml: `<a>pwd=***`, text: "pwd=***", broken: true},
		"wrong end":                  {source: `<a><b></a>`, xml: `<a><b>`, broken: true},
	} {
		root, err := Parse(c.source, Credentials)
		if a := root.Child("a"); a.XML() != c.xml || a.Text() != c.text || a.Whole == c.broken || (err != nil) != c.broken {
			t.Errorf("%s: got %q with the text %q, %v", name, a.XML(), a.Text(), err)
		}
	}
}

func TestDeepNestingIsRead(t *testing.T) {
	const depth = 100_000
	root, err := Parse(strings.Repeat("<a>", depth)+"<b/>"+strings.Repeat("</a>", depth), Credentials)
	if err != nil || root.Find("b") == nil || len(slices.Collect(root.Children())) != 1 {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`<a b="pwd=1" c:d='&quot;'>x<![CDATA[pwd=<]]><e/><!-- f --></a>`)
	f.Fuzz(func(t *testing.T, source string) {
		root, err := Parse(source, Credentials)
		for node := range root.Children() {
			again, invalid := Parse(node.XML(), Credentials)
			if err == nil && (invalid != nil || len(again.Descendants()) != len(node.Descendants())+1) {
				t.Errorf("%q is no longer the same XML: %v", node.XML(), invalid)
			}
		}
	})
}
