package sqlservertest

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/xml"
	"fmt"
	"html"
	"strings"
	"time"
)

var statements = []string{
	"SELECT o.id, o.total FROM dbo.orders AS o WHERE o.customer_id = @customer ORDER BY o.placed DESC",
	"UPDATE dbo.stock SET quantity = quantity - @taken WHERE product_id = @product",
	"SELECT p.name, SUM(l.amount) FROM dbo.order_lines AS l JOIN dbo.products AS p ON p.id = l.product_id GROUP BY p.name",
	"INSERT INTO dbo.audit (at, actor, action) VALUES (SYSUTCDATETIME(), @actor, @action)",
	"DELETE TOP (1000) FROM dbo.sessions WHERE expires < SYSUTCDATETIME()",
	"SELECT COUNT(*) FROM dbo.customers WHERE name LIKE '%' + @part + '%'",
}

// Handle is the handle of the nth statement in the cache and of its plan. Its first eight bytes serve as its hashes.
func Handle(n int) []byte {
	return append(binary.BigEndian.AppendUint64(nil, 0x0200_0000_0000_0000|uint64(n)), make([]byte, 36)...)
}

// text is the nth statement, or "" if the server will not give it.
func (s *State) text(n int) string {
	if text, given := s.Texts[n]; given {
		return text
	}
	if n < len(statements) {
		return statements[n]
	}
	return fmt.Sprintf("%s /* report %d */", statements[n%len(statements)], n)
}

func planOf(text string) any {
	if text == "" {
		return nil
	}
	return `<ShowPlanXML xmlns="http://schemas.microsoft.com/sqlserver/2004/07/showplan" Version="1.564"><BatchSequence><Batch><Statements>` +
		`<StmtSimple StatementText="` + html.EscapeString(text) + `" StatementId="1" StatementType="SELECT" StatementSubTreeCost="0.42" StatementEstRows="12"><QueryPlan>` +
		`<RelOp NodeId="0" PhysicalOp="Clustered Index Scan" LogicalOp="Clustered Index Scan" EstimateRows="12" EstimateIO="0.3" EstimateCPU="0.12" EstimatedTotalSubtreeCost="0.42">` +
		`<OutputList/><IndexScan><Object Database="[app]" Schema="[dbo]" Table="[orders]" Index="[PK_orders]"/></IndexScan></RelOp>` +
		`</QueryPlan></StmtSimple></Statements></Batch></BatchSequence></ShowPlanXML>`
}

// usage is the totals of the nth entry of the cache, which has run steadily since the server started.
func (x exchange) usage(n int) Row {
	cpu, executions := 4e5/float64(1+n%50), float64(5+n%7*20)
	return Row{
		"database_name": "app", "plan_handle": Handle(n), "execution_count": 1 + x.total(executions, n), "cpu_time_us": x.total(cpu, n),
		"duration_us": x.total(cpu*float64(1+n%4), n), "logical_reads": x.total(cpu/float64(20+n%3*30), n), "physical_reads": x.total(9, n),
		"logical_writes": x.total(float64(n%2*30), n), "spills": 0, "max_cpu_time_us": 900_000, "max_duration_us": 2_500_000, "last_duration_us": 1200,
		"last_execution_time": datetime(x.now(), x.Zone), "counted_since": datetime(x.Started, x.Zone),
	}
}

func answerQueryStats(x exchange) error {
	return x.table(cmp.Or(x.Statements, len(statements)), func(n int) Row {
		r := x.usage(n)
		r["sql_handle"], r["statement_start_offset"], r["statement_end_offset"], r["raw_query_hash"], r["raw_plan_hash"] = Handle(n), 0, -1, Handle(n)[:8], Handle(n)[:8]
		r["row_count"], r["grant_kb"], r["used_grant_kb"], r["max_dop"] = x.total(500, n), x.total(2000, n), x.total(700, n), 1
		return r
	})
}

func answerProcedureStats(x exchange) error {
	names := []string{"customer_orders", "take_stock"}
	return x.table(len(names), func(n int) Row {
		r := x.usage(n)
		r["object_id"], r["object_type"], r["schema_name"], r["object_name"] = 1000+n, "SQL_STORED_PROCEDURE", "dbo", names[n]
		return r
	})
}

type wanted struct {
	N    int64  `xml:"n,attr"`
	Text string `xml:"t,attr"`
	Plan string `xml:"p,attr"`
}

func (x exchange) wanted() []wanted {
	var list struct {
		W []wanted `xml:"w"`
	}
	if err := xml.Unmarshal([]byte("<list>"+param[string](x, "wanted")+"</list>"), &list); err != nil {
		panic(fmt.Sprintf("sqlservertest: @wanted: %v", err))
	}
	return list.W
}

func answerTexts(x exchange) error {
	textAt := func(handle string) string {
		raw, _ := hex.DecodeString(strings.TrimPrefix(handle, "0x"))
		if len(raw) != len(Handle(0)) {
			return ""
		}
		return x.text(int(binary.BigEndian.Uint32(raw[4:])))
	}
	list := x.wanted()
	return x.table(len(list), func(i int) Row {
		r := Row{"position": list[i].N, "query_plan": planOf(textAt(list[i].Plan))}
		if text := textAt(list[i].Text); text != "" {
			r["query_text"] = text
		}
		return r
	})
}

// Unless the server is calm, session 55 sleeps in a transaction and blocks 61, which blocks 62. Session 70 runs a report.
func answerRequests(x exchange) error {
	sessions := []int{70, 61, 62}
	if x.Calm {
		sessions = nil
	}
	return x.table(len(sessions), func(i int) Row {
		n, ms := 2-i, x.level(20_000, i)
		r := Row{
			"session_id": sessions[i], "request_id": 0, "database_name": "app", "status": "running", "command": "SELECT",
			"start_time": x.now().Add(-time.Duration(ms) * time.Millisecond), "elapsed_ms": ms, "cpu_time_ms": ms / 2, "wait_time_ms": 0, "logical_reads": ms * 9,
			"physical_reads": 12, "writes": 0, "granted_memory_kb": 1024, "tempdb_kb": 0, "dop": 1, "open_transaction_count": 0, "percent_complete": 0.0,
			"login_name": "shop", "host_name": "web1", "program_name": "shop", "sql_handle": Handle(n), "plan_handle": Handle(n),
			"statement_start_offset": 0, "statement_end_offset": -1, "raw_query_hash": Handle(n)[:8], "raw_plan_hash": Handle(n)[:8],
		}
		if i > 0 {
			r["status"], r["cpu_time_ms"], r["wait_type"], r["wait_time_ms"], r["blocking_session_id"] = "suspended", 3, "LCK_M_X", ms, []int{55, 61}[i-1]
		}
		return r
	})
}

// Block is a row of the blocking snapshot's statement: a wait for a lock.
func Block(session, blocker int, ms int64) Row {
	return Row{
		"blocked_session_id": session, "blocked_ecid": 0, "blocking_session_id": blocker, "blocking_ecid": 0, "database_name": "app",
		"wait_type": "LCK_M_X", "wait_time_ms": ms, "wait_resource": "KEY: 5:72057594043170816 (8194443284a0)",
		"blocked_login_name": "shop", "blocked_host_name": "web1", "blocked_program_name": "shop",
		"blocking_login_name": "shop", "blocking_host_name": "web2", "blocking_program_name": "shop", "blocking_status": "running", "blocking_open_transactions": 1,
		"blocked_handle": Handle((62 - session) & 3), "blocked_start": 0, "blocked_end": -1, "blocking_handle": Handle(1), "blocking_start": 0, "blocking_end": -1,
	}
}

func answerBlocking(x exchange) error {
	blocks := []Row{Block(61, 55, x.level(20_000, 1)), Block(62, 61, x.level(20_000, 2))}
	if blocks[0]["blocking_status"] = "sleeping"; x.Calm {
		blocks = nil
	}
	return x.rows(blocks...)
}
