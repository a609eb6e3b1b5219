package benchmarks

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

// BenchmarkSteady is the cost of a run on a host that is warm.
func BenchmarkSteady(b *testing.B) {
	atTwoSizes(b, "counters", 5000, func(s site, keys int) {
		s.install(shape{Kind: sdk.Counters, Rows: keys, Active: keys / 20, Numbers: 20})
		s.steady(1, time.Second, 10)
	})
	// A thousand events a second, of which each run reads the last two minutes' again.
	onEachStore(b, "overlap", func(s site) {
		s.install(shape{Kind: sdk.Events, Rows: 120_000, Active: 1000, Numbers: 6, Text: 60})
		s.steady(1, time.Second, 10)
	})
	atTwoSizes(b, "databases", 20, func(s site, databases int) {
		s.install(shape{Kind: sdk.Events, Rows: 50, Databases: databases, Numbers: 6, Text: 60})
		s.steady(databases, time.Second, 10)
	})
	for _, history := range []int{0, 10_000_000} {
		onEachStore(b, fmt.Sprint("history/", history), func(s site) {
			if history > 0 {
				s.install(shape{Kind: sdk.Events, Rows: history, Numbers: 6, Text: 60, Start: time.Now().Add(-24 * time.Hour)})
				s.MustRun("collect")
			}
			s.install(shape{Kind: sdk.Events, Active: 1000, Numbers: 6, Text: 60})
			s.steady(1, time.Second, 20)
		})
	}
}

// fleet is so many servers, all one PostgreSQL, with 20 snapshots of 20 rows, 15 counters of 50 keys and 5 streams of events.
func (s site) fleet(servers int, interval time.Duration) (runs int) {
	source, names := s.server.NewDatabase(s.B), make([]string, 40)
	const columns = "{name: id, type: int64}, {name: a, type: int64%s}, {name: b, type: int64%[1]s}, {name: c, type: float64}, {name: note, type: text}"
	const values = "SELECT n AS id, n * extract(epoch FROM now())::int8 * (n %% 5 = 0)::int AS a, n AS b, n / 7.0::float8 AS c, 'note ' || n AS note, %s FROM generate_series(1, %d) n"
	for i := range names {
		names[i] = fmt.Sprint("c", i)
		rest := fmt.Sprintf("kind: snapshot, columns: [%s], query: %q", fmt.Sprintf(columns, ""), fmt.Sprintf(values, "1", 20))
		if i >= 35 {
			rest = fmt.Sprintf("kind: events, key: id, watermark: {column: stamp, cacheable: true}, columns: [%s, {name: stamp, type: timestamptz}], query: %q",
				fmt.Sprintf(columns, ""), fmt.Sprintf(values, "now() AS stamp", 5))
		} else if i >= 20 {
			rest = fmt.Sprintf("kind: counters, key: id, columns: [%s], query: %q", fmt.Sprintf(columns, ", counter: true"), fmt.Sprintf(values, "1", 50))
		}
		s.Write("collectors/"+names[i]+".yaml", fmt.Sprintf("{name: %s, engine: postgresql, interval: %s, %s}", names[i], interval, rest))
	}
	var list strings.Builder
	for n := range servers {
		fmt.Fprintf(&list, "  - {name: s%d, url: %q}\n", n, source.URL)
	}
	s.Configure("defaults: {max_connections: 1, collectors: [%s]}\nservers:\n%s", strings.Join(names, ", "), list.String())
	return servers * len(names)
}

// BenchmarkFleet is 40 collectors a minute on each server. It takes three minutes for each size and store.
func BenchmarkFleet(b *testing.B) {
	atTwoSizes(b, "servers", 100, func(s site, servers int) { s.steady(s.fleet(servers, time.Minute), time.Minute, 2) })
}
