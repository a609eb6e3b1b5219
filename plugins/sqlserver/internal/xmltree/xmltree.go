// Package xmltree reads the XML that SQL Server writes, which may be cut short, hold characters
// that XML forbids, and quote credentials. Start at [Parse].
package xmltree

import (
	"database/sql"
	"encoding/xml"
	"iter"
	"strconv"
	"strings"
)

// Node is an element. A nil Node is an absent element, whose every part is absent too.
type Node struct {
	Name  string
	Attrs []xml.Attr
	// Whole says that the document went on as far as the element's end.
	Whole bool

	text      string
	doc       *document
	from, to  int // in the document's text
	index     int // in the document's nodes
	following int // the index of the first node that is not inside this one
}

// document holds its nodes in the order of their start tags, so that no walk needs recursion.
type document struct {
	text  string
	nodes []*Node
}

// XML is the element as it was written, but for what was masked.
func (n *Node) XML() string {
	if n == nil {
		return ""
	}
	return n.doc.text[n.from:n.to]
}

// Text is the element's own text, without padding.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return strings.TrimSpace(n.text)
}

// Attr is an attribute's value, without padding.
func (n *Node) Attr(name string) string {
	if n == nil {
		return ""
	}
	for _, a := range n.Attrs {
		if a.Name.Local == name {
			return strings.TrimSpace(a.Value)
		}
	}
	return ""
}

// Children yields the elements directly inside this one.
func (n *Node) Children() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		if n == nil {
			return
		}
		for i := n.index + 1; i < n.following && yield(n.doc.nodes[i]); {
			i = n.doc.nodes[i].following
		}
	}
}

// Descendants lists the elements at any depth inside this one.
func (n *Node) Descendants() []*Node {
	if n == nil {
		return nil
	}
	return n.doc.nodes[n.index+1 : n.following]
}

// Child is the first element of a name directly inside this one.
func (n *Node) Child(name string) *Node {
	for child := range n.Children() {
		if child.Name == name {
			return child
		}
	}
	return nil
}

// Find is the first element of a name at any depth inside this one.
func (n *Node) Find(name string) *Node {
	for _, inner := range n.Descendants() {
		if inner.Name == name {
			return inner
		}
	}
	return nil
}

// Int is the whole number that a text or an attribute gives, or NULL.
func Int(value string) sql.Null[int64] {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return sql.Null[int64]{}
	}
	return sql.Null[int64]{V: n, Valid: true}
}
