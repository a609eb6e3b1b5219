package commands_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas"
)

func expectRefusal(t *testing.T, e *hosttest.Env, want ...string) {
	t.Helper()
	_, stderr, code := e.Run("check", "--offline")
	for _, text := range want {
		if code != 1 || !strings.Contains(stderr, text) {
			t.Errorf("exit %d, want 1 and %q:\n%.2000s", code, text, stderr)
		}
	}
}

func TestFilesPastALimitAreRefused(t *testing.T) {
	t.Parallel()
	e := hosttest.New(t, nil)
	// A sparse terabyte, which would never finish if it were read.
	huge := func(name string) {
		if err := os.Truncate(e.Write(name, ""), 1<<40); err != nil {
			t.Fatal(err)
		}
	}
	collector := func(name string, columns, keys int) {
		var names, declared []string
		for i := range columns {
			names, declared = append(names, fmt.Sprint("c", i)), append(declared, fmt.Sprintf("{name: c%d, type: int64}", i))
		}
		e.Write("collectors/"+name+".yaml", fmt.Sprintf("{name: %s, engine: postgresql, kind: snapshot, query: SELECT 1, key: [%s], columns: [%s]}",
			name, strings.Join(names[:keys], ", "), strings.Join(declared, ", ")))
	}
	collector("full", schemas.MaxColumns, schemas.MaxKeyColumns)
	e.MustRun("check", "--offline")

	collector("wide", schemas.MaxColumns+1, 1)
	collector("keyed", 20, schemas.MaxKeyColumns+1)
	huge("collectors/huge.yaml")
	huge("alerts/rule.yaml")
	expectRefusal(t, e, "limit of 500", "limit of 16", "huge.yaml: the file is over 4 MiB", "rule.yaml: the file is over 4 MiB")
	huge("tidemark.yaml")
	expectRefusal(t, e, "tidemark.yaml: the file is over 4 MiB")
}

func TestAConfigAsWindowsSavesIt(t *testing.T) {
	t.Parallel()
	e := hosttest.New(t, nil)
	const text = "\uFEFFservers:\r\n  - {name: Zürich, url: 'local://'}\r\ncollectors:\r\n  local_cpu:\r\n    interval: 10s\r\n"
	var wide []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, content := range []string{text, string(wide)} {
		e.Write("tidemark.yaml", content)
		if stdout := e.MustRun("check"); !strings.Contains(stdout, "Zürich") {
			t.Error(stdout)
		}
	}
	e.Write("tidemark.yaml", strings.Replace(text, "interval", "intervall", 1))
	expectRefusal(t, e, `tidemark.yaml:5: collectors.local_cpu: unknown key "intervall"; did you mean "interval"?`)
}
