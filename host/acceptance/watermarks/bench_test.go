package watermarks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

// BenchmarkCollect is the wall time of one `collect` on a warm host, from the source to the commit.
func BenchmarkCollect(b *testing.B) {
	const collector = `{name: t, engine: postgresql, kind: events, key: id, watermark: {column: stamp, cacheable: %t, overlap: 1ms},
		columns: [{name: id, type: int64}, {name: stamp, type: timestamptz}, {name: note, type: text}], query: "SELECT * FROM t WHERE stamp >= @since"}`
	for _, store := range []string{"duckdb", "postgres"} {
		for _, load := range []struct {
			servers, rows int
			cached        bool
		}{{1, 100_000, true}, {1, 10, true}, {50, 10, true}, {50, 10, false}} {
			b.Run(fmt.Sprintf("%s/servers=%d/rows=%d/cached=%t", store, load.servers, load.rows, load.cached), func(b *testing.B) {
				source, database := pgtest.New(b), (*pgtest.Database)(nil)
				if store == "postgres" {
					database = pgtest.New(b)
				}
				env := hosttest.New(b, database)
				env.Write("collectors/t.yaml", fmt.Sprintf(collector, load.cached))
				var servers strings.Builder
				for n := range load.servers {
					fmt.Fprintf(&servers, "  - {name: s%d, url: %q, collectors: [t]}\n", n, source.URL)
				}
				env.Configure("servers:\n%s", servers.String())
				source.Exec("CREATE TABLE t (id serial, stamp timestamptz DEFAULT clock_timestamp(), note text); CREATE INDEX ON t (stamp)")
				env.Collect()
				for b.Loop() {
					b.StopTimer()
					source.Exec("INSERT INTO t (note) SELECT md5(n::text) FROM generate_series(1, $1::int) n", load.rows)
					b.StartTimer()
					if stored := env.Collect(); stored != int64(load.servers*load.rows) {
						b.Fatalf("stored %d rows", stored)
					}
				}
			})
		}
	}
}
