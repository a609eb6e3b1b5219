package scaffold

import (
	"bytes"
	"go/format"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
)

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestTheMainPackageIsShortAndFormatted(t *testing.T) {
	dir := t.TempDir()
	if _, err := New(dir, "../..", nil); err != nil {
		t.Fatal(err)
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	lines := 0
	for _, path := range paths {
		source := read(t, path)
		if formatted, err := format.Source(source); err != nil || !bytes.Equal(formatted, source) {
			t.Errorf("%s is not formatted: %v", path, err)
		}
		if !strings.HasSuffix(path, "_test.go") {
			lines += bytes.Count(source, []byte("\n"))
		}
	}
	if lines == 0 || lines > 60 {
		t.Errorf("the main package has %d lines, want at most 60", lines)
	}
}

func TestAnyFolderGivesAValidName(t *testing.T) {
	for folder, want := range map[string]string{
		"orders":                 "orders",
		"My Plugin (2).v1":       "my_plugin_2_v1",
		"tidemark-plugin-orders": "orders",
		"2fa":                    "plugin_2fa",
		"日本":                     "plugin",
		`x"; //`:                 "x",
		"servers":                "servers_events",
		"builtin":                "builtin_events",
		"order":                  "order_events",
		"job-history":            "job_history_events",
		strings.Repeat("a", 200): strings.Repeat("a", 50),
	} {
		if got := collectorName(folder, []string{"job_history"}); got != want {
			t.Errorf("folder %q gives %q, want %q", folder, got, want)
		}
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := New(dir, "../..", nil); err == nil || !strings.Contains(err.Error(), "already has main.go") {
		t.Errorf("got %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || string(read(t, dir, "main.go")) != "mine" {
		t.Errorf("the folder changed: %v", entries)
	}
}

func TestAWrongCheckoutWritesNothing(t *testing.T) {
	for _, checkout := range []string{t.TempDir(), "../../examples/minimal"} {
		dir := filepath.Join(t.TempDir(), "new")
		if _, err := New(dir, checkout, nil); err == nil || !strings.Contains(err.Error(), "not a checkout of Tidemark") || exists(dir) {
			t.Errorf("%s: got %v", checkout, err)
		}
	}
}

func TestTheCheckoutIsFound(t *testing.T) {
	want, _ := filepath.Abs("../..")
	p, err := New(filepath.Join(t.TempDir(), "it's new"), "", nil)
	if err != nil {
		t.Fatal(err)
	}
	module, err := modfile.Parse("go.mod", read(t, p.Dir, "go.mod"), nil)
	if err != nil || len(module.Replace) != 1 || module.Replace[0].New.Path != want {
		t.Errorf("go.mod does not point at %s: %v", want, err)
	}
	if steps := p.NextSteps(); !strings.Contains(steps, "SDK from "+want) || !strings.Contains(steps, `it'\''s new'`) {
		t.Errorf("got\n%s", steps)
	}
}

func TestWithoutACheckoutTheStepsSaySo(t *testing.T) {
	files, err := moduleFiles("tidemark-plugin-x", "")
	if err != nil || !bytes.Contains(files["go.mod"], []byte("require "+sdkModule)) {
		t.Errorf("got %s, %v", files["go.mod"], err)
	}
	if steps := (Plugin{Dir: "x"}).NextSteps(); !strings.Contains(steps, "does not build yet") || !strings.Contains(steps, "-replace "+sdkModule+"=CHECKOUT") {
		t.Errorf("got\n%s", steps)
	}
}
