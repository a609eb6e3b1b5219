package sqlserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

// shared is a path under the folder of outside samples and tools, without which the test is skipped.
func shared(t *testing.T, path string) string {
	t.Helper()
	root := os.Getenv("TIDEMARK_SHARED")
	if root == "" {
		t.Skip("TIDEMARK_SHARED is not set")
	}
	return filepath.Join(root, "mssql", path)
}

func TestEveryStatementParsesAndNamesWhatEachVersionHas(t *testing.T) {
	checker := shared(t, "check-tsql")
	file := Engine.FromFile(sdk.Declaration{Name: "file", Engine: schemas.SQLServer, Query: "WITH d AS (SELECT name FROM sys.databases) SELECT name FROM d -- no end"})
	for _, version := range []string{"2016", "2017", "2019", "2022", "2025", "azuredb"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			dir, statements := t.TempDir(), Engine.Statements(version)
			for _, c := range append(Collectors(), file) {
				statements = append(statements, c.Statements(version)...)
			}
			for _, s := range statements {
				if err := os.WriteFile(filepath.Join(dir, s.Name+".sql"), []byte(s.SQL), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			output, err := exec.CommandContext(t.Context(), checker, version, dir).CombinedOutput()
			if t.Logf("%s", output); err != nil {
				t.Error(err)
			}
		})
	}
}
