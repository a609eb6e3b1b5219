package sqlserver_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

func TestValuesArriveExactlyOrFailTheRun(t *testing.T) {
	const guid = "00112233-4455-6677-8899-aabbccddeeff"
	at := func(nanos int) time.Time { return time.Date(2026, time.March, 2, 10, 0, 0, nanos, time.UTC) }
	east := at(0).In(time.FixedZone("", 5*3600+1800))
	variant := func(sqlType string, value any) any { return tdstest.Variant{Type: sqlType, Value: value} }
	for _, c := range []struct {
		sqlType        string
		value          any
		declared, want string
		refusal        string
	}{
		{sqlType: "uniqueidentifier", value: guid, declared: "text", want: guid},
		{sqlType: "decimal(38,10)", value: "-1234567890123456789012345678.0123456789", declared: "decimal(38,10)", want: "-1234567890123456789012345678.0123456789"},
		{sqlType: "decimal(25,0)", value: "42", declared: "int64", want: "42"},
		{sqlType: "decimal(9,3)", value: "1.005", declared: "decimal(9,2)", refusal: "cannot hold"},
		{sqlType: "money", value: "-922337203685477.5808", declared: "decimal(19,4)", want: "-922337203685477.5808"},
		{sqlType: "money", value: "0.05", declared: "text", want: "0.0500"},
		{sqlType: "bigint", value: math.MinInt64, declared: "int64", want: "-9223372036854775808"},
		{sqlType: "int", value: nil, declared: "int64", want: "NULL"},
		{sqlType: "bit", value: true, declared: "bool", want: "true"},
		{sqlType: "real", value: 0.1, declared: "decimal(3,2)", want: "0.10"},
		{sqlType: "nvarchar", value: "a\x00😀", declared: "text", want: "a\uFFFD😀"},
		{sqlType: "varbinary", value: []byte("12"), declared: "bytes", want: `\x3132`},
		{sqlType: "varbinary", value: []byte{0xab, 0}, declared: "text", want: "0xAB00"},
		{sqlType: "varbinary", value: []byte("12"), declared: "int64", refusal: "CAST it"},
		{sqlType: "datetime", value: at(3e6), declared: "timestamp", want: "2026-03-02T10:00:00.003"},
		{sqlType: "datetime", value: at(7e6), declared: "timestamp", want: "2026-03-02T10:00:00.007"},
		{sqlType: "datetime2", value: at(999_999_900), declared: "timestamptz", want: "2026-03-02T10:00:00.999999Z"},
		{sqlType: "datetime2", value: at(100), declared: "text", want: "2026-03-02T10:00:00.0000001"},
		{sqlType: "datetimeoffset", value: east, declared: "timestamptz", want: "2026-03-02T10:00:00Z"},
		{sqlType: "datetimeoffset", value: at(0), declared: "timestamp", refusal: "declare it timestamptz"},
		{sqlType: "date", value: at(0), declared: "text", want: "2026-03-02"},
		{sqlType: "time", value: at(5e8), declared: "text", want: "10:00:00.5"},
		{sqlType: "time", value: at(0), declared: "timestamp", refusal: "cannot hold"},
		{sqlType: "sql_variant", value: variant("int", 7), declared: "int64", want: "7"},
		{sqlType: "sql_variant", value: variant("nvarchar", "on"), declared: "text", want: "on"},
		{sqlType: "sql_variant", value: variant("decimal(9,2)", "12.50"), declared: "text", want: "12.50"},
		{sqlType: "sql_variant", value: variant("datetimeoffset", east), declared: "text", want: "2026-03-02T15:30:00+05:30"},
		{sqlType: "sql_variant", value: variant("uniqueidentifier", guid), declared: "text", refusal: "CAST it"},
		{sqlType: "sql_variant", value: nil, declared: "text", want: "NULL"},
	} {
		t.Run(c.sqlType+" as "+c.declared, func(t *testing.T) {
			server := serve(t, func(_ context.Context, _ *tdstest.Request, response *tdstest.Response) error {
				response.Result("extra int", "V "+c.sqlType)
				response.Row(0, c.value)
				return nil
			})
			p := start(t, fmt.Sprintf(header+"kind: snapshot\ncolumns: [{name: v, type: %q}]\nquery: SELECT v FROM t\n", c.declared), server.URL())
			got, _, err := p.collect(t.Context(), &protocol.CollectRequest{})
			if c.refusal != "" {
				wantError(t, err, schemas.Data, `"v"`, c.refusal)
			} else if err != nil || !slices.Equal(got, []string{c.want}) {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

const twinFile = header + `kind: events
columns: [{name: id, type: int64}, {name: local_at, type: timestamp}, {name: at, type: timestamptz}]
key: [id]
watermark: {column: local_at, utc_twin: at, numeric_twin: id}
query: SELECT TOP (2) * FROM t WHERE at >= @Since_UTC AND local_at >= @since_local AND @since_is_utc < 2 OR id >= @since_id -- '@x
`

func TestParametersAreTypedAndTheHorizonComesFirst(t *testing.T) {
	var last atomic.Pointer[tdstest.Request]
	server := serve(t, func(_ context.Context, request *tdstest.Request, response *tdstest.Response) error {
		last.Store(request)
		response.Result("id int", "local_at datetime2", "at datetime2")
		response.Row(1, serverTime, serverTime.UTC())
		response.Row(2, serverTime, serverTime.UTC())
		return nil
	})
	p := start(t, twinFile, server.URL())
	since := func(micros int) *int64 {
		return new(time.Date(2026, time.March, 2, 9, 0, 0, micros*1000, time.UTC).UnixMicro())
	}
	for _, c := range []struct {
		request *protocol.CollectRequest
		want    string
	}{
		{&protocol.CollectRequest{Frame: protocol.Frame_FRAME_LOCAL},
			"since_id bigint 9223372036854775807, since_is_utc bit false, since_local datetime2(7) 0001-01-01 00:00:00, since_utc datetimeoffset(7) 0001-01-01 00:00:00"},
		{&protocol.CollectRequest{Frame: protocol.Frame_FRAME_UTC, Since: since(654321), SinceId: new(int64(5))},
			"since_id bigint 5, since_is_utc bit true, since_local datetime2(7) 0001-01-01 00:00:00, since_utc datetimeoffset(7) 2026-03-02 09:00:00.654321"},
		// The datetime that shows .007 is .0066667, and must pass.
		{&protocol.CollectRequest{Frame: protocol.Frame_FRAME_LOCAL, Since: since(7000), SinceId: new(int64(5))},
			"since_id bigint 5, since_is_utc bit false, since_local datetime2(7) 2026-03-02 09:00:00.006666, since_utc datetimeoffset(7) 0001-01-01 00:00:00"},
	} {
		_, trailer, err := p.collect(t.Context(), c.request)
		if err != nil {
			t.Fatal(err)
		}
		var bound []string
		params := last.Load().Params
		for _, name := range slices.Sorted(maps.Keys(params)) {
			if text, _, _ := strings.Cut(fmt.Sprint(name, " ", params[name].Type, " ", params[name].Value), " +0000"); name != "tidemark" {
				bound = append(bound, text)
			}
		}
		if got := strings.Join(bound, ", "); got != c.want {
			t.Errorf("bound %s\nwant  %s", got, c.want)
		}
		if h := trailer.Horizon; h.GetUtc() != serverTime.UnixMicro() || h.GetLocal() != serverTime.Add(-5*time.Hour).UnixMicro() || !trailer.Capped {
			t.Errorf("trailer = %v, want the server's clock in both frames, and capped", trailer)
		}
	}
	rest := last.Load().SQL
	for _, part := range []string{"LOCK_TIMEOUT 24000", "READ COMMITTED", "SYSDATETIMEOFFSET()", "BEGIN TRANSACTION", "at >= @since_utc", "-- '@x\n", "ROLLBACK"} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("the batch lacks %q in its place:\n%s", part, last.Load().SQL)
		}
	}
}

func TestErrorsHaveAClass(t *testing.T) {
	raise := func(number int32, message string) tdstest.Handler {
		return func(context.Context, *tdstest.Request, *tdstest.Response) error {
			return &tdstest.Error{Number: number, Message: message}
		}
	}
	afterARow := func(then tdstest.Handler) tdstest.Handler {
		return func(ctx context.Context, request *tdstest.Request, response *tdstest.Response) error {
			_ = oneID(ctx, request, response)
			return then(ctx, request, response)
		}
	}
	for name, c := range map[string]struct {
		query tdstest.Handler
		class schemas.Class
		says  string
	}{
		"denied":            {raise(229, "The SELECT permission was denied on the object 't'."), schemas.Permission, `object 't' (error 229); grant that to "monitor"`},
		"lock timeout":      {raise(1222, "Lock request time out period exceeded."), schemas.Timeout, "blocking"},
		"failing over":      {raise(40613, "Database is not currently available."), schemas.Unreachable, "40613"},
		"no such table":     {raise(208, "Invalid object name 't'."), schemas.Data, "Invalid object name"},
		"echoed credential": {raise(102, "Incorrect syntax near PASSWORD = 'x'"), schemas.Data, "PASSWORD = *** (error 102)"},
		"error after rows":  {afterARow(raise(8134, "Divide by zero error encountered.")), schemas.Data, "Divide by zero"},
		"two results":       {afterARow(oneID), schemas.Data, "more than one result"},
		"no result":         {func(context.Context, *tdstest.Request, *tdstest.Response) error { return nil }, schemas.Data, "no result"},
		"cut after rows":    {afterARow(func(context.Context, *tdstest.Request, *tdstest.Response) error { return tdstest.ErrHangUp }), schemas.Unreachable, "lost"},
		"error before a result": {func(ctx context.Context, request *tdstest.Request, response *tdstest.Response) error {
			response.Raise(&tdstest.Error{Number: 300, Message: "VIEW SERVER STATE permission was denied."})
			response.Raise(&tdstest.Error{Number: 297, Message: "The user does not have permission."})
			return oneID(ctx, request, response)
		}, schemas.Permission, "VIEW SERVER STATE"},
		"missing column": {func(_ context.Context, _ *tdstest.Request, response *tdstest.Response) error {
			response.Result("other int")
			return nil
		}, schemas.Data, `no column "id"`},
	} {
		t.Run(name, func(t *testing.T) {
			wantError(t, start(t, idsFile, serve(t, c.query).URL()).run(), c.class, c.says)
		})
	}
}

const fanOutFile = header + "kind: snapshot\nper_database: db\ncolumns: [{name: db, type: text}, {name: id, type: int64}]\nquery: SELECT id FROM t\n"

func TestFanOutLeavesNoConnectionAndExcusesOnlyATableThatNeverWas(t *testing.T) {
	server := serve(t, func(ctx context.Context, request *tdstest.Request, response *tdstest.Response) error {
		if request.Login.Database == "empty" {
			return &tdstest.Error{Number: 208, Message: "Invalid object name 't'."}
		}
		return oneID(ctx, request, response)
	})
	p := start(t, fanOutFile, server.URL())
	probe, err := p.probe(false)
	if err != nil || !probe.Plans["c"].FansOut || !slices.Equal(probe.Plans["c"].Databases, []string{"app", "empty"}) {
		t.Fatalf("probe = %v, %v", probe, err)
	}
	if probe.Version != "15.0.4430.1" || probe.Edition != "Standard Edition" || probe.Clock.GetUtc() != serverTime.UnixMicro() {
		t.Errorf("probe = %v", probe)
	}
	var state []byte
	for i := range 200 {
		database := fmt.Sprint("db", i)
		got, trailer, err := p.collect(t.Context(), &protocol.CollectRequest{Database: database})
		if err != nil || !slices.Equal(got, []string{database + "|1"}) {
			t.Fatalf("got %q, %v", got, err)
		}
		state = trailer.State
	}
	eventually(t, "every connection closed", func() bool { return server.Connections() == 0 })

	_, _, err = p.collect(t.Context(), &protocol.CollectRequest{Database: "empty"})
	wantError(t, err, schemas.NotApplicable, "no such table")
	_, _, err = p.collect(t.Context(), &protocol.CollectRequest{Database: "empty", State: state})
	wantError(t, err, schemas.Data, "Invalid object name")
}

func TestThoroughProbeDescribesTheQuery(t *testing.T) {
	column := func(name string) []any { return []any{name, nil, nil} }
	fault := func(number int, message string) []any { return []any{nil, number, message} }
	missing := fault(208, "Invalid object name 't'.")
	for name, c := range map[string]struct {
		file    string
		answers map[string][]any // by database
		class   schemas.Class
		says    string
	}{
		"fits":                {idsFile, map[string][]any{"": column("ID")}, schemas.OK, ""},
		"lacks a column":      {idsFile, map[string][]any{"": column("other")}, schemas.Data, `no column "id"`},
		"denied":              {idsFile, map[string][]any{"": fault(229, "The SELECT permission was denied.")}, schemas.Permission, "SELECT permission"},
		"cannot be foreseen":  {idsFile, map[string][]any{"": fault(11526, "The statement uses a temp table.")}, schemas.OK, ""},
		"in one database":     {fanOutFile, map[string][]any{"app": column("id"), "empty": missing}, schemas.OK, ""},
		"in no database":      {fanOutFile, map[string][]any{"app": missing, "empty": missing}, schemas.Data, "in every database"},
		"denied in the other": {fanOutFile, map[string][]any{"app": column("id"), "empty": fault(229, "Denied.")}, schemas.Permission, `database "empty"`},
	} {
		t.Run(name, func(t *testing.T) {
			server := serve(t, func(_ context.Context, request *tdstest.Request, response *tdstest.Response) error {
				if request.Params["query"].Value != "SELECT id FROM t" {
					return fmt.Errorf("the probe sent %v", request)
				}
				response.Result("name nvarchar", "error_number int", "error_message nvarchar")
				response.Row(c.answers[request.Login.Database]...)
				return nil
			})
			probe, err := start(t, c.file, server.URL()).probe(true)
			if err != nil {
				t.Fatal(err)
			}
			wantError(t, probe.Plans["c"].Error.Err(), c.class, strings.Fields(c.says)...)
		})
	}
}
