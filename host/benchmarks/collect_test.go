package benchmarks

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidemark/tidemark/plugins/sqlserver/sqlservertest"
	"github.com/tidemark/tidemark/sdk"
)

// BenchmarkCollect is one `tidemark collect` into an empty store, start-up included.
func BenchmarkCollect(b *testing.B) {
	fromPlugin := func(name string, usual int, sh shape) {
		atTwoSizes(b, name, usual, func(s site, rows int) {
			sh.Rows = rows
			s.install(sh)
			s.time(rows, "collect")
			s.expectRows("t", rows)
		})
	}
	fromPlugin("plugin", 200_000, shape{Kind: sdk.Events, Numbers: 6, Text: 60})
	fromPlugin("shuffled", 200_000, shape{Kind: sdk.Events, Numbers: 6, Text: 60, Shuffled: true})
	fromPlugin("upserts", 50_000, shape{Kind: sdk.Upserts, Numbers: 6, Text: 60})
	fromPlugin("100columns", 20_000, shape{Kind: sdk.Events, Numbers: 96, Text: 60})
	fromPlugin("megabyte", 20, shape{Kind: sdk.Events, Text: 1 << 20})

	atTwoSizes(b, "replacing", 50_000, func(s site, rows int) {
		s.install(shape{Kind: sdk.Upserts, Rows: rows, Active: rows, Numbers: 6, Text: 60})
		s.MustRun("collect")
		s.time(rows, "collect")
		s.expectRows("t", rows)
	})
	atTwoSizes(b, "file", 200_000, func(s site, rows int) {
		source := s.server.NewDatabase(s.B)
		source.Exec(fmt.Sprintf("CREATE TABLE t AS SELECT n AS id, now() - (%d - n) * interval '1 ms' AS stamp, n::numeric / 100 AS price, md5(n::text)::uuid AS ref, md5(n::text) AS note FROM generate_series(1, %[1]d) n", rows))
		s.Write("collectors/t.yaml", `{name: t, engine: postgresql, kind: events, key: id, watermark: {column: stamp}, query: "SELECT * FROM t WHERE stamp >= @since",
			columns: [{name: id, type: int64}, {name: stamp, type: timestamptz}, {name: price, type: "decimal(18,2)"}, {name: ref, type: text}, {name: note, type: text}]}`)
		s.Configure("servers: [{name: s, url: %q, collectors: [t]}]", source.URL)
		s.time(rows, "collect")
		s.expectRows("t", rows)
	})
	atTwoSizes(b, "sqlserver", 20_000, func(s site, rows int) {
		server := sqlservertest.Start(s.B)
		server.Update(func(state *sqlservertest.State) {
			state.Jobs = make([]sqlservertest.JobStep, rows)
			for i := range rows {
				state.Jobs[i] = sqlservertest.JobStep{InstanceID: int64(i + 1), Job: "Nightly load", Message: "The job succeeded. The Job was invoked by Schedule 9.", Start: time.Now().Add(time.Duration(i-rows) * time.Second)}
			}
		})
		s.Configure("servers: [{name: s, url: %q, collectors: [job_history]}]", server.URL())
		s.time(rows, "collect")
		s.expectRows("job_history", rows)
	})
}
