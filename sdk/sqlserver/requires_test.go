package sqlserver_test

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/sqlserver"
	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

const variedFile = header + `kind: snapshot
columns: [{name: id, type: int64}]
requires: {version: 2017, not_on: [rds], grants: [view any definition, SELECT ON msdb.dbo.sysjobs], optional_grants: [ALTER TRACE]}
query: SELECT {{id}} AS id
variants:
  - {on: azuredb, query: SELECT 5 AS id}
  - {version: 2022, parts: {id: 2022}}
  - {version: 2019, parts: {id: 2019}}
`

func TestEachVersionGetsItsVariantAndItsGrantTest(t *testing.T) {
	c := sqlserver.Engine.LoadFile("c.yaml", []byte(variedFile))
	for version, want := range map[string][]string{
		"2016": nil, "rds": nil,
		"2017": {"SELECT NULL AS id", "HAS_PERMS_BY_NAME(NULL, NULL, N'VIEW ANY DEFINITION')"}, "15.0.4430.1": {"SELECT 2019 AS id"},
		"2025": {"SELECT 2022 AS id"}, "managed_instance": {"SELECT 2022 AS id"}, "azuredb": {"SELECT 5 AS id", "N'DATABASE', N'VIEW DEFINITION')"},
	} {
		got := fmt.Sprint(c.Statements(version))
		if (got == "[]") != (want == nil) || slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(got, part) }) {
			t.Errorf("%s: got %s, want %q", version, got, want)
		}
	}
	if want := []sdk.Grant{
		{SQL: "USE master; GRANT VIEW ANY DEFINITION TO {login}"}, {SQL: "USE msdb; CREATE USER {login} FOR LOGIN {login}"},
		{SQL: "USE msdb; GRANT SELECT ON dbo.sysjobs TO {login}"}, {SQL: "USE master; GRANT ALTER TRACE TO {login}", Optional: true},
	}; !slices.Equal(c.Grants, want) {
		t.Errorf("got the grants %v", c.Grants)
	}
	misspelt := sqlserver.Engine.LoadFile("c.yaml", []byte(idsFile+"requires: {grants: [VIEW SERVER STATS]}"))
	if err := misspelt.Faults.Err(); err == nil || !strings.Contains(err.Error(), "VIEW SERVER STATE") {
		t.Errorf("a misspelt grant gave %v", err)
	}
}

func TestAMissingGrantFailsTheRunAndTheCheckThoughTheQueryWouldSucceed(t *testing.T) {
	const denied = -2
	var missing atomic.Int64
	server := serve(t, func(ctx context.Context, request *tdstest.Request, response *tdstest.Response) error {
		if response.Result("missing int"); missing.Load() >= 0 {
			response.Row(missing.Load())
		} else if response.Row(nil); missing.Load() == denied {
			return &tdstest.Error{Number: 229, Message: "The SELECT permission was denied on the object 'sysjobs'."}
		}
		if !strings.Contains(request.SQL+fmt.Sprint(request.Params["query"].Value), "SELECT 2019 AS id") {
			t.Errorf("2019 was sent %s", request.SQL)
		}
		return oneID(ctx, request, response)
	})
	p := start(t, variedFile, server.URL())
	wantError(t, p.run(), schemas.Permission, "lacks VIEW ANY DEFINITION", "GRANT VIEW ANY DEFINITION TO [monitor]")
	checked, err := p.probe(true)
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, checked.Plans["c"].Error.Err(), schemas.Permission, "lacks VIEW ANY DEFINITION")

	missing.Store(2)
	if err := p.run(); schemas.ClassOf(err) != schemas.Permission || schemas.IsFailure(err) {
		t.Errorf("without an optional grant: %v", err)
	}
	missing.Store(denied)
	wantError(t, p.run(), schemas.Permission, "GRANT SELECT ON dbo.sysjobs TO [monitor]")
	missing.Store(-1)
	if lines, _, err := p.collect(t.Context(), &protocol.CollectRequest{}); err != nil || len(lines) != 1 {
		t.Errorf("with every grant: %v, %v", lines, err)
	}
}

// The missing configuration stops the login before any domain controller is looked for.
func TestAKerberosLoginSaysWhatItLacks(t *testing.T) {
	forms := []string{"authenticator=krb5"}
	if runtime.GOOS != "windows" {
		forms = append(forms, "Integrated+Security=SSPI")
	}
	for _, form := range forms {
		url := serve(t, oneID).URL() + "?" + form + "&krb5-configfile=" + filepath.Join(t.TempDir(), "absent.conf")
		wantError(t, start(t, idsFile, url).run(), schemas.Permission, "Kerberos", "absent.conf")
	}
}

// A token that is given needs no identity service.
func TestAnEntraTokenIsNotSentAsAPassword(t *testing.T) {
	var login atomic.Pointer[tdstest.Login]
	server := tdstest.Start(t, tdstest.Config{Handle: answering(oneID), Admit: func(_ context.Context, l tdstest.Login) error {
		login.Store(&l)
		return nil
	}})
	p := start(t, idsFile, server.URL()+"?fedauth=ActiveDirectoryServicePrincipalAccessToken&database=app")
	if err := p.run(); err != nil || *login.Load() != (tdstest.Login{Database: "app", Application: "tidemark"}) {
		t.Errorf("got %+v, %v", login.Load(), err)
	}
}
