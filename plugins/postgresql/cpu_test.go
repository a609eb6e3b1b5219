package postgresql

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/client"
	"github.com/tidemark/tidemark/sdk/plugintest"
)

func TestCPUUtilization(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /proc/stat")
	}
	const name = "pg_cpu_utilization"
	db := pgtest.New(t)
	p, role := monitor(t, db)
	_, err := p.Plan(name, true)
	wantError(t, err, schemas.NotApplicable, "optional grants")
	_, err = p.Try(t.Context(), all(name))
	wantError(t, err, schemas.NotApplicable, "optional grants")

	grant(t, p, db, role, true)
	_, err = p.Plan(name, true)
	wantError(t, err, schemas.OK)
	hold(t, db, "BEGIN; SELECT")
	first := p.Run(all(name))
	if len(first.Rows) != 1 {
		t.Fatalf("a first run gave %v", first.Rows)
	}
	if percent := number(t, first.Rows[0]["cpu_percent"]); percent < 0 || percent > 100 {
		t.Errorf("cpu_percent = %v", percent)
	}
	want(t, first.Select("sample_time", "serverless_capacity"), time.UnixMicro(first.Horizon.GetUtc()).UTC().Format(time.RFC3339Nano)+"|NULL")

	// Against a last reading a minute ago with a vast amount less stolen time, nearly all since was stolen.
	var last cpuReading
	if err := json.Unmarshal(first.State[1+first.State[0]:], &last); err != nil {
		t.Fatal(err)
	}
	last.At, last.Steal = last.At.Add(-time.Minute), -1e15
	state, _ := json.Marshal(last)
	want(t, p.Run(&protocol.CollectRequest{Collector: name, State: append([]byte{0}, state...)}).Select("cpu_percent", "steal_percent"), "100|100")
}

func TestCPUArithmetic(t *testing.T) {
	boot := time.Unix(0, 0)
	reading := func(minutes time.Duration, started time.Time, stat string) cpuReading {
		r := cpuReading{At: boot.Add(minutes * time.Minute), Started: started}
		if err := r.parse(stat); err != nil {
			t.Fatal(err)
		}
		return r
	}
	const later = "cpu  130 110 110 240 105 105 105 105 999 999\ncpu0 1"
	last, now := reading(1, boot, "cpu  100 100 100 100 100 100 100 100 0 0\n"), reading(2, boot, later)
	s := now.since(last)
	want(t, []string{fmt.Sprint(now.follows(last), *s.CPUPercent, *s.UserPercent, *s.SystemPercent, *s.IowaitPercent, *s.StealPercent)}, "true 30.95 19.05 9.52 2.38 2.38")

	for why, next := range map[string]cpuReading{
		"another server": reading(2, boot.Add(time.Second), later),
		"a long gap":     reading(60, boot, later),
		"a clock step":   reading(0, boot, later),
		"lower totals":   reading(2, boot, "cpu 1 1 1 1 1 1 1 1"),
	} {
		if next.follows(last) {
			t.Errorf("a sample would span %s", why)
		}
	}
	wantError(t, new(cpuReading).parse("intr 5"), schemas.NotApplicable)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	plugintest.Run(t, plugintest.Config{
		Command: client.Command{Name: "postgresql", Path: os.Args[0]},
		Servers: []plugintest.Server{{URL: pgtest.New(t).URL}},
	})
}
