// Package xevent decodes the XML of Extended Events, with credentials masked. Start at [Decode].
package xevent

import (
	"cmp"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"regexp"
	"time"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xmltree"
)

// Event is one extended event.
type Event struct {
	Name string
	At   sql.Null[time.Time] // a server can write a tick count in its place
	Node *xmltree.Node
}

// Target is one event from a file, or the events of a ring buffer, oldest first.
type Target struct {
	Events []Event
	// Cut says that the newest events are missing from the XML, or that a file's event is only partly there.
	Cut bool
	// Gone is how many events have left the ring buffer since its session started.
	Gone int64
}

// Decode reads an event, or the document of a ring-buffer target.
func Decode(document string) Target {
	holder, err := xmltree.Parse(document, xmltree.Credentials)
	ring := holder.Child("RingBufferTarget")
	var target Target
	for node := range cmp.Or(ring, holder).Children() {
		// A ring buffer may yet give the whole of an event that it cut, which would then be stored twice.
		if node.Name == "event" && (node.Whole || ring == nil) {
			at, err := time.Parse(time.RFC3339Nano, node.Attr("timestamp"))
			target.Events = append(target.Events, Event{node.Attr("name"), sql.Null[time.Time]{V: at, Valid: err == nil}, node})
		}
	}
	held := max(xmltree.Int(ring.Attr("eventCount")).V, int64(len(target.Events)))
	target.Cut = err != nil || ring.Attr("truncated") == "1" || held > int64(len(target.Events))
	target.Gone = max(xmltree.Int(ring.Attr("totalEventsProcessed")).V, held) - held
	return target
}

// A ring buffer adds types and empty texts that a file leaves out.
var decoration = regexp.MustCompile(`<type [^>]*>(?:</type>)?|<text ?/>|<text></text>|\s+`)

// Hash tells an element from others, and is the same whichever target it came from.
func Hash(node *xmltree.Node) string { return digest(decoration.ReplaceAllString(node.XML(), "")) }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Text is the value of the event's field of a name or, where that is empty, of its action.
func (e Event) Text(name string) string {
	for field := range e.Node.Children() {
		if field.Attr("name") == name && valueOf(field) != "" {
			return valueOf(field)
		}
	}
	return ""
}

// Int is [Event.Text] for a whole number.
func (e Event) Int(name string) sql.Null[int64] { return xmltree.Int(e.Text(name)) }

// valueOf prefers a number's name, as in IX for the lock mode 8.
func valueOf(field *xmltree.Node) string {
	return cmp.Or(field.Child("text").Text(), field.Child("value").Text())
}

// Fields gives every field and action that has a value. One that holds XML gives its root's attributes.
func (e Event) Fields() map[string]string {
	fields := map[string]string{}
	add := func(name, value string) {
		if value != "" && fields[name] == "" {
			fields[name] = value
		}
	}
	for field := range e.Node.Children() {
		add(field.Attr("name"), valueOf(field))
		for root := range field.Child("value").Children() {
			for _, a := range root.Attrs {
				add(a.Name.Local, a.Value)
			}
		}
	}
	return fields
}
