package sqlserver

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
	"time"

	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

// xevent is one extended event.
type xevent struct {
	name string
	at   sql.Null[time.Time] // a server can write a tick count in its place
	xml  string              // with credentials masked
}

var (
	// SQL Server writes control characters, which XML forbids.
	controlPattern = regexp.MustCompile(`&#x0*(?:[0-8BCEFbcef]|1[0-9A-Fa-f]|[Ff]{3}[EFef]);|[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]`)
	// A ring buffer adds types and empty texts that a file leaves out.
	decorationPattern = regexp.MustCompile(`<type [^>]*>(?:</type>)?|<text ?/>|<text></text>|\s+`)

	textEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

// hash tells an event from others of its type and time.
func (e xevent) hash() string {
	sum := sha256.Sum256([]byte(decorationPattern.ReplaceAllString(e.xml, "")))
	return hex.EncodeToString(sum[:16])
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// decodeEvents reads one event, or the document of a ring-buffer target, which may be truncated.
// Where the XML breaks inside an event, that event is kept as far as it goes and the error returned too.
func decodeEvents(document string) (events []xevent, truncated bool, err error) {
	document = controlPattern.ReplaceAllString(document, "\uFFFD")
	decoder := xml.NewDecoder(strings.NewReader(document))
	var event xevent
	var text strings.Builder
	depth := 0 // inside an event; the diagnostics nest events of their own
	finish := func() {
		event.xml = text.String()
		events = append(events, event)
		text.Reset()
	}
	for {
		from := decoder.InputOffset()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return events, truncated, nil
		} else if err != nil {
			if depth > 0 {
				finish()
			}
			return events, truncated, err
		}
		raw := document[from:decoder.InputOffset()]
		switch token := token.(type) {
		case xml.StartElement:
			switch {
			case depth > 0:
				depth++
			case token.Name.Local == "event":
				at, err := time.Parse(time.RFC3339Nano, attribute(token, "timestamp"))
				depth, event = 1, xevent{name: attribute(token, "name"), at: sql.Null[time.Time]{V: at, Valid: err == nil}}
			default:
				truncated = truncated || attribute(token, "truncated") == "1"
			}
		case xml.CharData:
			if masked := mssql.Mask(string(token)); masked != string(token) {
				raw = textEscaper.Replace(masked)
			}
		}
		if depth == 0 {
			continue
		}
		text.WriteString(raw)
		if _, ends := token.(xml.EndElement); ends {
			if depth--; depth == 0 {
				finish()
			}
		}
	}
}
