package sqlservertest

import (
	"fmt"
	"html"
	"strings"
	"time"

	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

// HealthEvent is an event of the system_health session.
type HealthEvent struct {
	At         time.Time
	Name, Text string
}

const healthFile, healthBuffer = `C:\MSSQL\Log\system_health_0_133800000000000000.xel`, 512

// xml is the event with a description of its field's type, which only a ring buffer gives.
func (e HealthEvent) xml(fieldType string) string {
	return fmt.Sprintf(`<event name="%s" package="sqlserver" timestamp="%s"><data name="message">%s<value>%s</value></data></event>`,
		e.Name, e.At.UTC().Format("2006-01-02T15:04:05.000Z"), fieldType, html.EscapeString(e.Text))
}

func answerHealthTargets(x exchange) error {
	x.result("target_data nvarchar")
	if param[string](x, "target_name") == "event_file" {
		x.Row(`<EventFileTarget truncated="0"><Buffers logged="1" dropped="0"/><File name="` + healthFile + `"/></EventFileTarget>`)
		return nil
	}
	var events strings.Builder
	for _, e := range x.Health[x.HealthRolledAway:] {
		events.WriteString(e.xml(`<type name="unicode_string" package="package0"/>`))
	}
	x.Row(`<RingBufferTarget truncated="0">` + events.String() + `</RingBufferTarget>`)
	return nil
}

func answerHealthEvents(x exchange) error {
	first := x.HealthRolledAway
	if param[string](x, "file_name") != "" {
		bookmarked := int(param[int64](x, "file_offset") / healthBuffer)
		if bookmarked < first || bookmarked >= len(x.Health) {
			return &tdstest.Error{Number: 25722, Message: "The offset is invalid for the log file."}
		}
		first = bookmarked + 1
	}
	x.result("file_name nvarchar", "file_offset bigint", "event_data nvarchar")
	if param[string](x, "pattern") != `C:\MSSQL\Log\system_health*.xel` {
		return nil
	}
	for i := first; i < len(x.Health); i++ {
		switch e := x.Health[i]; {
		case !strings.Contains(param[string](x, "event_types"), ","+e.Name+","):
		case e.At.Truncate(time.Second).Before(param[time.Time](x, "since")):
			x.Row(healthFile, i*healthBuffer, nil)
		default:
			x.Row(healthFile, i*healthBuffer, e.xml(""))
		}
	}
	return nil
}
