package xevent

import (
	"database/sql"
	"regexp"
	"strings"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xmltree"
)

// Blocking is a blocked process report.
type Blocking struct {
	Report            *xmltree.Node
	Blocked, Blocking Process
	MonitorLoop       sql.Null[int64]
	// WaitID is the same in every report of one wait.
	WaitID string
	// Contended is what the wait is for. The event's own object_id is often wrong.
	Contended Place
}

// BlockingIn decodes the first report inside an event or a document.
func BlockingIn(holder *xmltree.Node) Blocking {
	report := holder.Find("blocked-process-report")
	blocked := report.Child("blocked-process").Child("process")
	var wait []string
	for _, name := range []string{"spid", "ecid", "ownerId", "lastbatchstarted", "waitresource"} {
		wait = append(wait, blocked.Attr(name))
	}
	return Blocking{
		Report: report, Blocked: processOf(blocked), Blocking: processOf(report.Child("blocking-process").Child("process")),
		MonitorLoop: xmltree.Int(report.Attr("monitorLoop")), WaitID: digest(strings.Join(wait, "|")), Contended: placeOf(blocked.Attr("waitresource")),
	}
}

// A transaction lock's resource ends with that of its row, as in XACT: 5:1476:0 KEY: 5:72057594049069056 (61a06abd401c).
var lockResource = regexp.MustCompile(`(?:^|^XACT: \S+ +)(OBJECT|TAB|KEY|HOBT|PAGE|PAG|RID): *(\d+):(-?\d+)(?::(\d+))?`)

func placeOf(waitResource string) Place {
	parts := lockResource.FindStringSubmatch(waitResource)
	if parts == nil {
		return Place{}
	}
	place, first := Place{DatabaseID: xmltree.Int(parts[2]).V}, xmltree.Int(parts[3]).V
	switch parts[1] {
	case "OBJECT", "TAB":
		place.ObjectID = first
	case "KEY", "HOBT":
		place.HobtID = first
	default:
		place.FileID, place.PageID = first, xmltree.Int(parts[4]).V
	}
	return place
}
