// Package answers_test reads the store as a DBA and an assistant do: by `report`, `mcp`, `query` and the page's API.
package answers_test

import (
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/plugins"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/storage/duckdb"
)

func TestMain(m *testing.M) {
	hosttest.Main(m, hosttest.Parts{Plugin: func(string) sdk.Plugin { return plugins.Bundle("test") }, OpenDuckDB: duckdb.Open})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
