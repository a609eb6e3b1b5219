package sqlserver_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	sim "github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/schemas/protocol"
)

func dmvSample(t *testing.T, name string) []byte {
	t.Helper()
	shared := os.Getenv("TIDEMARK_SHARED")
	if shared == "" {
		t.Skip("TIDEMARK_SHARED is not set")
	}
	content, err := os.ReadFile(filepath.Join(shared, "mssql", "samples", "dmv", name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// replay has a collector read rows, and gives those columns of each that it sends, joined by "|".
func replay(t *testing.T, collector string, served []sim.Row, columns ...string) (lines []string) {
	t.Helper()
	plugin, server := startPlugin(t), sim.Start(t)
	server.Update(func(s *sim.State) { s.Rows[collector] = served })
	probe(t, plugin, server.URL())
	d := declaration(plugin, collector)
	batches, err := run(t, plugin, d, &protocol.Plan{})
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range batches {
		for row := range b.Len() {
			var values []string
			for _, name := range columns {
				values = append(values, b.Vectors[d.Index(name)].Format(row))
			}
			lines = append(lines, strings.Join(values, "|"))
		}
	}
	return lines
}

func sameLines(t *testing.T, got, want []string) {
	t.Helper()
	if len(want) == 0 || strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestCapturedFileIOArrivesAsItWas(t *testing.T) {
	var captured []map[string]string
	if err := json.Unmarshal(dmvSample(t, "file-io.json"), &captured); err != nil {
		t.Fatal(err)
	}
	var served []sim.Row
	var want []string
	for i, c := range captured {
		bytes, _ := strconv.ParseInt(c["read_bytes"], 10, 64)
		served = append(served, sim.Row{"database_name": c["database_name"], "file_id": i, "physical_name": c["physical_filename"], "read_bytes": bytes})
		want = append(want, c["database_name"]+"|"+c["physical_filename"]+"|"+c["read_bytes"])
	}
	sameLines(t, replay(t, "file_io_stats", served, "database_name", "physical_name", "read_bytes"), want)
}

// The capture has names but no types, so it shows only that every real name loses its padding and prefix.
func TestCapturedCounterNamesAreTrimmed(t *testing.T) {
	var served []sim.Row
	var want []string
	for line := range strings.Lines(string(dmvSample(t, "performance-counters.txt"))) {
		path, _, _ := strings.Cut(line, ";")
		if names := strings.Split(path, " | "); len(names) > 1 {
			object := names[len(names)-1]
			served = append(served, sim.PerfCounter(object, names[0], "", 1, 65792))
			want = append(want, strings.TrimPrefix(object, "SQLServer:")+"|"+strings.TrimSpace(names[0]))
		}
	}
	sameLines(t, replay(t, "perfmon_stats", served, "object_name", "counter_name"), want)
}
