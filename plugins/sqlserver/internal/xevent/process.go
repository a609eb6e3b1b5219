package xevent

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xmltree"
)

// Process is a task in a deadlock graph or a blocked process report. What the XML leaves out is zero.
type Process struct {
	ID              string `json:"id"`
	Victim          bool   `json:"victim"`
	SessionID       int64  `json:"session_id"`
	ECID            int64  `json:"ecid"`
	Status          string `json:"status,omitempty"`
	Database        string `json:"database_name,omitempty"`
	Login           string `json:"login_name,omitempty"`
	Host            string `json:"host_name,omitempty"`
	Program         string `json:"program_name,omitempty"`
	IsolationLevel  string `json:"isolation_level,omitempty"`
	TransactionName string `json:"transaction_name,omitempty"`
	Transactions    int64  `json:"open_transactions"`
	Priority        int64  `json:"priority"`
	LogUsedBytes    int64  `json:"log_used_bytes"`
	WaitResource    string `json:"wait_resource,omitempty"`
	WaitTimeMs      int64  `json:"wait_time_ms"`
	LockMode        string `json:"lock_mode,omitempty"`
	// Procedure and Statement are the innermost that the stack names. Text is the batch that the client sent.
	Procedure string `json:"procedure,omitempty"`
	Statement string `json:"statement,omitempty"`
	Text      string `json:"text,omitempty"`
	// Called is the procedure, where Text gives only its id.
	Called Place `json:"-"`
}

// Place is an object, or a part of one, by its ids.
type Place struct{ DatabaseID, ObjectID, HobtID, FileID, PageID int64 }

var callByID = regexp.MustCompile(`^Proc \[Database Id = (\d+) Object Id = (-?\d+)\]`)

func processOf(node *xmltree.Node) Process {
	number := func(name string) int64 { return xmltree.Int(node.Attr(name)).V }
	isolationLevel, _, _ := strings.Cut(node.Attr("isolationlevel"), " (")
	p := Process{
		ID: node.Attr("id"), SessionID: number("spid"), ECID: number("ecid"), Status: node.Attr("status"),
		Database: node.Attr("currentdbname"), Login: node.Attr("loginname"), Host: node.Attr("hostname"), Program: node.Attr("clientapp"),
		IsolationLevel: isolationLevel, TransactionName: node.Attr("transactionname"), Transactions: number("trancount"),
		Priority: number("priority"), LogUsedBytes: number("logused"),
		WaitResource: node.Attr("waitresource"), WaitTimeMs: number("waittime"), LockMode: node.Attr("lockMode"),
		Text: node.Child("inputbuf").Text(),
	}
	for frame := range node.Child("executionStack").Children() {
		if name := frame.Attr("procname"); name != "adhoc" && name != "unknown" && !strings.HasPrefix(name, "mssqlsystemresource.") {
			p.Procedure = cmp.Or(p.Procedure, name)
		}
		if frame.Text() != "unknown" {
			p.Statement = cmp.Or(p.Statement, frame.Text())
		}
	}
	if ids := callByID.FindStringSubmatch(p.Text); ids != nil {
		p.Called = Place{DatabaseID: xmltree.Int(ids[1]).V, ObjectID: xmltree.Int(ids[2]).V}
	}
	return p
}
