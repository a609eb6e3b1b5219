package commands_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
)

const module = "github.com/tidemark/tidemark/"

func TestImportRules(t *testing.T) {
	t.Parallel()
	mayImport := map[string][]string{
		"schemas": {}, "sdk": {"schemas"}, "plugins": {"sdk", "schemas"}, "storage": {"schemas"}, "host": {"schemas", "sdk", "storage", "plugins"},
	}
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}} | {{join .TestImports " "}} {{join .XTestImports " "}}`, "./...")
	list.Dir = hosttest.Root()
	output, err := list.Output()
	if err != nil || len(output) == 0 {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], module)
		folder, _, _ := strings.Cut(importer, "/")
		allowed, known := mayImport[folder]
		if !known {
			t.Errorf("%s is outside the layout", importer)
		}
		for i, path := range paths[1:] {
			imported, ours := strings.CutPrefix(path, module)
			target, _, _ := strings.Cut(imported, "/")
			inTest := i >= slices.Index(paths, "|")
			switch {
			case !ours || target == folder:
			case !slices.Contains(allowed, target):
				t.Errorf("%s may not import %s", importer, imported)
			case (target == "plugins" || imported == "storage/duckdb") && importer != "host/cmd/tidemark" && !inTest:
				t.Errorf("only the main package may import %s, not %s", imported, importer)
			}
		}
	}
}
