package xevent

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/plugins/sqlserver/internal/samples"
	"github.com/tidemark/tidemark/plugins/sqlserver/internal/xmltree"
)

const (
	head  = `<event name="wait_info" timestamp="2026-03-02T10:00:00.123Z">`
	event = head + `</event>`
)

func TestDecodeSaysWhenEventsAreMissing(t *testing.T) {
	for document, want := range map[string]string{
		head + `<events><event name="inner"/></events></event>`: "1 false 0",
		head + `<value>a</value><`:                              "1 true 0",
		``:                                                      "0 false 0",
		`<RingBufferTarget truncated="0" totalEventsProcessed="9" eventCount="2">` + event + event + `</RingBufferTarget>`: "2 false 7",
		`<RingBufferTarget truncated="0" totalEventsProcessed="9" eventCount="5">` + event + `</RingBufferTarget>`:         "1 true 4",
		`<RingBufferTarget truncated="1">` + event + `</RingBufferTarget>`:                                                 "1 true 0",
		`<RingBufferTarget truncated="0">` + event + head + `<data name="a"><val`:                                          "1 true 0",
	} {
		if target := Decode(document); fmt.Sprint(len(target.Events), target.Cut, target.Gone) != want {
			t.Errorf("%s: got %+v, want the events, cut and gone to be %s", document, target, want)
		}
	}
}

func TestAnEventWithATickCountForAStampIsKept(t *testing.T) {
	if events := Decode(`<event name="wait_info" timestamp="18446744070113720036"/>`).Events; len(events) != 1 || events[0].At.Valid {
		t.Errorf("got %+v", events)
	}
}

// Stored rows are known by this hash, so it must not change between releases.
func TestHashIsTheSameFromAFileAndARing(t *testing.T) {
	for _, field := range []string{`<value>1</value>`, "\n <type name=\"int32\" package=\"package0\"></type> <value>1</value><text/>"} {
		if got := Hash(Decode(head + `<data name="a">` + field + `</data></event>`).Events[0].Node); got != "aa07fab63fef1081966713b743acd35f" {
			t.Errorf("%s: got %s", field, got)
		}
	}
}

func parse(source string) *xmltree.Node {
	root, _ := xmltree.Parse(source, xmltree.Credentials)
	return root
}

// describeDeadlock gives the processes by session, with a star for a victim, and then the edges.
func describeDeadlock(source string) string {
	d := DeadlockIn(parse(source))
	var parts []string
	names := map[string]string{}
	for _, p := range d.Processes {
		names[p.ID] = strings.TrimSuffix(fmt.Sprint(p.SessionID, ".", p.ECID), ".0")
		parts = append(parts, names[p.ID]+map[bool]string{true: "*"}[p.Victim])
	}
	for _, e := range d.Edges[:min(len(d.Edges), 3)] {
		parts = append(parts, fmt.Sprintf("[%s %s %s %s %s %s]", names[e.Waiter], e.WaiterMode, e.Resource, e.Index, names[e.Owner], e.OwnerMode))
	}
	if len(d.Processes) == 0 {
		return ""
	}
	p := d.Processes[0]
	return fmt.Sprintf("%s of %d on %s in %s, parallel %t; %q %.30q %.20q", strings.Join(parts, " "), len(d.Edges), d.Objects, p.Database, d.Parallel, p.Procedure, p.Statement, p.Text)
}

const parallelDeadlock = `<deadlock><victim-list/><process-list>
	<process id="a" spid="70" ecid="1" currentdbname="dw"><executionStack>
		<frame procname="mssqlsystemresource.sys.sp_executesql">unknown</frame><frame procname="dw.dbo.load"> MERGE facts </frame>
	</executionStack><inputbuf>EXEC load</inputbuf></process>
	<process id="b" spid="70" ecid="2"/></process-list><resource-list>
	<exchangeEvent id="Pipe1" WaitType="e_waitPipeNewRow"><owner-list><owner id="b"/></owner-list><waiter-list><waiter id="a"/></waiter-list></exchangeEvent>
	<exchangeEvent id="Port2" WaitType="e_waitPortOpen"><owner-list><owner id="a"/></owner-list><waiter-list><waiter id="b"/></waiter-list></exchangeEvent>
	<threadpool id="s1"><owner-list/><waiter-list><waiter id="b"/></waiter-list></threadpool></resource-list></deadlock>`

func TestDeadlockShapes(t *testing.T) {
	lock := func(row, owner, waiter string) string {
		return `<xactlock id="` + row + `" mode="X"><UnderlyingResource><keylock dbid="5" objectname="my.shop.dbo.stock" indexname="pk"/></UnderlyingResource>
			<owner-list><owner id="` + owner + `" mode="X"/></owner-list><waiter-list><waiter id="` + waiter + `" mode="S"/></waiter-list></xactlock>`
	}
	const processes = `<process-list><process id="a" spid="51" currentdb="5"/><process id="b" spid="52"/></process-list>`
	converting := `<objectlock id="l"><owner-list><owner id="a" mode="S"/><owner id="b" mode="S"/><owner id="b" mode="X" requestType="convert"/></owner-list>
		<waiter-list><waiter id="a" mode="X"/><waiter id="b" mode="X"/></waiter-list></objectlock>`
	for source, want := range map[string]string{
		parallelDeadlock: `70.1 70.2 [70.1 e_waitPipeNewRow exchangeEvent  70.2 ] [70.2 e_waitPortOpen exchangeEvent  70.1 ] of 2 on [] in dw, parallel true; "dw.dbo.load" "MERGE facts" "EXEC load"`,
		`<event name="database_xml_deadlock_report"><data name="xml_report"><value><deadlock><victim-list><victimProcess id="b"/></victim-list>` + processes +
			`<resource-list>` + lock("1", "a", "b") + lock("2", "b", "a") + `</resource-list></deadlock></value></data></event>`: `51 52* [52 S xactlock pk 51 X] [51 S xactlock pk 52 X] of 2 on [my.shop.dbo.stock] in my.shop, parallel false; "" "" ""`,
		`<deadlock victim="a"><victim-list><victimProcess id="a"/><victimProcess id="b"/></victim-list>` + processes +
			`<resource-list>` + converting + converting + `</resource-list></deadlock>`: `51* 52* [51 X objectlock  52 S] [52 X objectlock  51 S] of 2 on [] in , parallel false; "" "" ""`,
	} {
		if got := describeDeadlock(source); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestAHugeGraphListsSomeEdgesAndSaysSo(t *testing.T) {
	var owners, waiters strings.Builder
	for n := range 5000 {
		fmt.Fprintf(&owners, `<owner id="o%d"/>`, n)
		fmt.Fprintf(&waiters, `<waiter id="w%d"/>`, n)
	}
	d := DeadlockIn(parse(`<deadlock><resource-list><keylock><owner-list>` + owners.String() + `</owner-list><waiter-list>` + waiters.String() + `</waiter-list></keylock></resource-list></deadlock>`))
	if len(d.Edges) != maxEdges || !d.EdgesCut {
		t.Errorf("got %d edges, cut %t", len(d.Edges), d.EdgesCut)
	}
}

func TestWaitResources(t *testing.T) {
	for resource, want := range map[string]Place{
		"OBJECT: 7:663673412:0 [COMPILE]":                        {DatabaseID: 7, ObjectID: 663673412},
		"OBJECT: 2:-1510223343:3":                                {DatabaseID: 2, ObjectID: -1510223343},
		"KEY: 5:72057594214350848 (1a39e6095155)":                {DatabaseID: 5, HobtID: 72057594214350848},
		"XACT: 5:1476:0 KEY: 5:72057594049069056 (61a06abd401c)": {DatabaseID: 5, HobtID: 72057594049069056},
		"RID: 4:1:1731:0":                                        {DatabaseID: 4, FileID: 1, PageID: 1731},
		"PAGE: 6:3:70133":                                        {DatabaseID: 6, FileID: 3, PageID: 70133},
		"APPLICATION: 5:0:[KEY: 1:2]:(a1b2)":                     {},
		"METADATA: database_id = 5 SCHEMA(schema_id = 1)":        {},
	} {
		if got := placeOf(resource); got != want {
			t.Errorf("%s: got %+v", resource, got)
		}
	}
}

func TestCapturedDeadlocks(t *testing.T) {
	samples.Check(t, samples.In(t, "deadlock"), map[string]string{
		"deadlock/event-in-procedures.xml":     `62* 58 [62 S keylock cidx 58 X] [58 X keylock idx1 62 S] of 2 on [AdventureWorks2016CTP3.dbo.t1] in AdventureWorks2016CTP3, parallel false; "AdventureWorks2016CTP3.dbo.p1" "SELECT c2, c3 FROM t1 WHERE c2" "SET NOCOUNT ON\nWHILE"`,
		"deadlock/event-with-stack-frames.xml": `62* 63 [62 X keylock PK__t__3BD01993ACD05C2D 63 X] [63 X keylock PK__t__3BD01993ACD05C2D 62 X] of 2 on [datadog_test-1.dbo.t] in master, parallel false; "" "" "update [datadog_test"`,
		"deadlock/key-locks-2011.xml":          `60* 56 [60 X keylock PK_Tally 56 X] [56 X keylock PK_Tally_sm 60 X] of 2 on [Sandbox.dbo.Tally Sandbox.dbo.Tally_sm] in Sandbox, parallel false; "" "UPDATE [dbo].[Tally] set [N] =" "BEGIN TRANSACTION\n \n"`,
		"deadlock/rid-locks.xdl":               `63* 65 [63 U ridlock  65 X] [65 U ridlock  63 X] of 2 on [msdb.dbo.Employees msdb.dbo.Suppliers] in msdb, parallel false; "" "" "UPDATE Employees\n\t\t\t"`,
		"deadlock/nine-victims.xml":            `55* 64* 61* 59* 57* 63* 62* 60* 58* 56 [55 IX objectlock  59 S] [55 IX objectlock  57 S] [55 IX objectlock  63 S] of 29 on [tempdb.dbo.junk] in tempdb, parallel false; "" "UPDATE [dbo].[junk] set [i] = " "BEGIN TRANSACTION\n \n"`,
	}, describeDeadlock)
}

func TestCapturedBlockedProcessReport(t *testing.T) {
	e := Decode(samples.In(t, "blocked-process")["blocked-process/object-lock.xml"]).Events[0]
	b := BlockingIn(e.Node)
	want := [2]Process{{
		ID: "processa0ff06f088", SessionID: 425, Status: "suspended", Login: "SVCLogin", Host: "LAE-SRV4", Program: "TestSVC_US", IsolationLevel: "read committed",
		TransactionName: "INSERT", Transactions: 2, LogUsedBytes: 1296, WaitResource: "OBJECT: 7:663673412:0", WaitTimeMs: 16912, LockMode: "IX",
		Text: "(@P1 smallint,)insert into TXNDB.dbo.TXNTable (Attempt )",
	}, {
		SessionID: 315, Status: "running", Login: `PROD\batchsvc`, Host: "KCE-BATCH", Program: ".Net SqlClient Data Provider", IsolationLevel: "read committed",
		Transactions: 2, Text: "EXECUTE psx_NightlyTasks",
	}}
	if got := [2]Process{b.Blocked, b.Blocking}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if b.MonitorLoop.V != 2767730 || b.Contended != (Place{DatabaseID: 7, ObjectID: 663673412}) || e.Text("database_name") != "TXNDB" || e.Text("lock_mode") != "IX" {
		t.Errorf("got %+v", b)
	}
}

func TestCapturedEvents(t *testing.T) {
	telling := strings.Fields("error_number severity component state wait_type duration cpu_time logical_reads row_count result object_name mode resource_owner_type " +
		"broker notification rate process_utilization totalLongIos pendingTasks lastNotification sqlCpuUtilization session_id database_name client_app_name event_sequence")
	samples.Check(t, samples.In(t, "system-health", "xevents"), map[string]string{
		"system-health/error_reported.xml":                         "1 error_reported 2026-09-26T23:50:54.328Z 17810 20 2 0",
		"system-health/memory_broker_ring_buffer_recorded.xml":     "1 memory_broker_ring_buffer_recorded 2026-09-24T16:26:29.279Z MEMORYBROKER_FOR_XTP GROW -60",
		"system-health/scheduler_monitor.xml":                      "1 scheduler_monitor_system_health_ring_buffer_recorded 2026-09-26T23:59:53.232Z 3",
		"system-health/sp_server_diagnostics_io_subsystem.xml":     "1 sp_server_diagnostics_component_result 2026-09-27T00:06:58.777Z IO_SUBSYSTEM CLEAN 0",
		"system-health/sp_server_diagnostics_query_processing.xml": "1 sp_server_diagnostics_component_result 2026-09-27T00:06:58.777Z QUERY_PROCESSING WARNING 1",
		"system-health/sp_server_diagnostics_resource.xml":         "1 sp_server_diagnostics_component_result 2026-09-27T00:06:58.777Z RESOURCE CLEAN RESOURCE_MEMPHYSICAL_HIGH",
		"system-health/sp_server_diagnostics_system.xml":           "1 sp_server_diagnostics_component_result 2026-09-27T00:06:58.777Z SYSTEM CLEAN 12",
		"system-health/wait_info.xml":                              "1 wait_info 2026-09-26T10:02:58.373Z ASYNC_IO_COMPLETION 94818 166",
		"xevents/error_reported.xml":                               "1 error_reported 2018-04-19T16:21:25.541Z 208 16 1 master Microsoft SQL Server Management Studio - Query",
		"xevents/errorlog_written.xml":                             "1 errorlog_written 2018-02-04T00:42:25.276Z 4 master 1",
		"xevents/lock_deadlock_chain.xml":                          "1 lock_deadlock_chain 2018-04-14T19:09:07.134Z NL EXCHANGE 0",
		"xevents/login.xml":                                        "1 login 2018-04-08T16:00:53.427Z master IsItSQL",
		"xevents/ring-buffer-target-checkpoints.xml":               "2 checkpoint_begin 2016-07-09T01:28:23.508Z",
		"xevents/ring-buffer-target-locks.xml":                     "2 lock_acquired 2016-08-05T23:59:53.987Z SCH_S InMemTest2 cut",
		"xevents/rpc_completed.xml":                                "1 rpc_completed 2018-04-14T16:33:06.973Z 1070259 0 209 7 OK sp_prepexec 70 master IsItSQL",
		"xevents/sql_statement_completed.xml":                      "1 sql_statement_completed 2018-04-14T16:33:39.593Z 2768320 2047000 1153697 340590 174 BILLING .Net SqlClient Data Provider",
	}, func(capture string) string {
		target := Decode(capture)
		if len(target.Events) == 0 || !strings.Contains(capture, target.Events[0].Node.XML()) {
			return ""
		}
		e := target.Events[0]
		parts := []string{fmt.Sprint(len(target.Events)), e.Name, e.At.V.Format(time.RFC3339Nano)}
		for _, name := range telling {
			if value := e.Fields()[name]; value != "" {
				parts = append(parts, value)
			}
		}
		if target.Cut {
			parts = append(parts, "cut")
		}
		return strings.Join(parts, " ")
	})
}

func FuzzDecode(f *testing.F) {
	f.Add(`<RingBufferTarget eventCount="1" totalEventsProcessed="3">` + head + parallelDeadlock + `</event></RingBufferTarget>`)
	f.Add(head + `<blocked-process-report><blocked-process><process waitresource="RID: 1:2:3:4"><inputbuf>Proc [Database Id = 5 Object Id = 7]</inputbuf></process></blocked-process></blocked-process-report></event>`)
	f.Fuzz(func(t *testing.T, document string) {
		target := Decode(document)
		if target.Gone < 0 {
			t.Errorf("%d events have gone", target.Gone)
		}
		for _, e := range target.Events {
			BlockingIn(e.Node)
			e.Fields()
			d := DeadlockIn(e.Node)
			for _, i := range d.Victims {
				if !d.Processes[i].Victim {
					t.Errorf("process %d is listed as a victim, and is none", i)
				}
			}
		}
	})
}
