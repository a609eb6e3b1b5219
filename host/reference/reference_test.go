package reference

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/tidemark/tidemark/host/views"
	"github.com/tidemark/tidemark/plugins"
)

const path = "../../docs/collectors.md"

var update = flag.Bool("update", false, "write the page")

func TestPageIsCurrent(t *testing.T) {
	var want bytes.Buffer
	if err := Write(&want, plugins.Bundle(""), views.All()); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(path, want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(bytes.ReplaceAll(got, []byte("\r\n"), []byte("\n")), want.Bytes()) {
		t.Error("docs/collectors.md is stale; run go generate ./host/reference")
	}
	for _, view := range views.All() {
		if !bytes.Contains(got, []byte("| `"+view.Name+"` | "+cell(view.Description))) {
			t.Errorf("the page lacks the view %s", view.Name)
		}
	}
}

func TestEverythingIsDescribed(t *testing.T) {
	for _, c := range plugins.Bundle("").Collectors {
		if c.Description == "" {
			t.Errorf("collector %s has no description", c.Name)
		}
		var bare []string
		for _, column := range c.Columns {
			if column.Description == "" {
				bare = append(bare, column.Name)
			}
		}
		if bare != nil {
			t.Errorf("collector %s has columns with no description: %v", c.Name, bare)
		}
	}
}
