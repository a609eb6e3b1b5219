package xmltree

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tidemark/tidemark/schemas/sqltext"
)

// Masker gives what to keep of an attribute's value or, where attribute is "", of an element's text.
type Masker func(attribute, value string) string

// Credentials hides the credentials in a value.
func Credentials(_, value string) string {
	// Most values are one name or number, which can give no credential.
	if !strings.ContainsAny(strings.TrimSpace(value), " \t\r\n=:('\"$%") {
		return value
	}
	return sqltext.Mask(value)
}

// Parse returns a nameless node that holds the document's elements, with every value masked.
// Where the XML breaks, it returns the elements as far as they go, and the error too.
func Parse(source string, mask Masker) (*Node, error) {
	root := &Node{doc: &document{}}
	root.doc.nodes = []*Node{root}
	b := builder{doc: root.doc, mask: mask, open: []openNode{{Node: root}}}
	err := b.read(legal(source))
	for b.endText(); len(b.open) > 0; {
		b.end(err == nil)
	}
	root.doc.text = b.out.String()
	return root, err
}

var (
	controlReference = regexp.MustCompile(`&#x0*(?:[0-8BCEFbcef]|1[0-9A-Fa-f]|[Ff]{3}[EFef]);`)
	textEscaper      = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

// legal gives UTF-8 without the control characters that SQL Server writes and XML forbids.
func legal(source string) string {
	if decoded, _, err := transform.String(unicode.BOMOverride(transform.Nop), source); err == nil {
		source = decoded
	}
	return strings.Map(func(r rune) rune {
		if r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff {
			return '\uFFFD'
		}
		return r
	}, controlReference.ReplaceAllString(source, "\uFFFD"))
}

type builder struct {
	doc  *document
	mask Masker
	out  strings.Builder
	open []openNode
	// Text can come in pieces, as around a CDATA section, and is masked as one.
	rawText, text []byte
}

type openNode struct {
	*Node
	tag    xml.Name
	pieces []byte
}

func (b *builder) read(source string) error {
	decoder := xml.NewDecoder(strings.NewReader(source))
	// A declaration says utf-16 even where the driver has already decoded the text.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	for {
		from := decoder.InputOffset()
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) && len(b.open) == 1 {
			return nil
		} else if err != nil {
			return fmt.Errorf("the XML breaks off: %w", err)
		}
		raw := source[from:decoder.InputOffset()]
		switch token := token.(type) {
		case xml.CharData:
			b.rawText, b.text = append(b.rawText, raw...), append(b.text, token...)
		case xml.StartElement:
			b.endText()
			b.start(token, raw)
		case xml.EndElement:
			if b.endText(); token.Name != b.open[len(b.open)-1].tag {
				return fmt.Errorf("the XML ends an element %s that is not open", token.Name.Local)
			}
			b.out.WriteString(raw)
			b.end(true)
		}
	}
}

func (b *builder) endText() {
	text := string(b.text)
	masked := b.mask("", text)
	if masked == text {
		b.out.Write(b.rawText)
	} else {
		b.out.WriteString(textEscaper.Replace(masked))
	}
	holder := &b.open[len(b.open)-1]
	holder.pieces, b.rawText, b.text = append(holder.pieces, masked...), b.rawText[:0], b.text[:0]
}

func (b *builder) start(element xml.StartElement, raw string) {
	changed := false
	for i, a := range element.Attr {
		element.Attr[i].Value = b.mask(a.Name.Local, a.Value)
		changed = changed || element.Attr[i].Value != a.Value
	}
	node := &Node{Name: element.Name.Local, Attrs: element.Attr, doc: b.doc, from: b.out.Len(), index: len(b.doc.nodes)}
	b.doc.nodes, b.open = append(b.doc.nodes, node), append(b.open, openNode{Node: node, tag: element.Name})
	if !changed {
		b.out.WriteString(raw)
		return
	}
	b.out.WriteString("<" + qualified(element.Name))
	for _, a := range element.Attr {
		b.out.WriteString(" " + qualified(a.Name) + `="`)
		_ = xml.EscapeText(&b.out, []byte(a.Value)) // a strings.Builder cannot fail
		b.out.WriteString(`"`)
	}
	if strings.HasSuffix(raw, "/>") {
		b.out.WriteString("/")
	}
	b.out.WriteString(">")
}

func qualified(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

func (b *builder) end(whole bool) {
	last := len(b.open) - 1
	node := b.open[last]
	node.Whole, node.text, node.to, node.following = whole, string(node.pieces), b.out.Len(), len(b.doc.nodes)
	b.open = b.open[:last]
}
