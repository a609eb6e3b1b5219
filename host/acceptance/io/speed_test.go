package io_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

// BenchmarkHalfAMillionRows reports the binary's CPU time, without a PostgreSQL store's own.
func BenchmarkHalfAMillionRows(b *testing.B) {
	var csv strings.Builder
	csv.WriteString("id,happened_at,local_at,paid,load,price,note,hash\n")
	for id := range 500_000 {
		at := time.Unix(1_700_000_000+int64(id), 0).UTC().Format(time.DateTime)
		fmt.Fprintf(&csv, "%d,%s.123456+00,%s,t,%d.125,%d.99,SELECT total FROM orders WHERE id = %d,\\x%016x\n", id, at, at, id%100, id%5000, id, id)
	}
	for _, store := range []string{"duckdb", "postgres"} {
		fresh := func(b *testing.B) *hosttest.Env {
			var database *pgtest.Database
			if store == "postgres" {
				database = pgtest.New(b)
			}
			e := hosttest.New(b, database)
			configure(e, pgtest.New(b).URL)
			return e
		}
		full := fresh(b)
		load := []string{"import", "--server", "live", "--collector", "orders"}
		files := map[string]string{"csv": full.Write("orders.csv", csv.String())}
		full.MustRun(append(load, files["csv"])...)
		files["parquet"] = full.Write("orders.parquet", full.MustRun("query", "--format", "parquet", "SELECT * FROM orders"))
		same := func(*testing.B) *hosttest.Env { return full }

		for _, format := range []string{"csv", "parquet"} {
			measure(b, store+"/import/"+format, fresh, append(load, files[format])...)
		}
		measure(b, store+"/import/repeats", same, append(load, files["parquet"])...)
		for _, format := range output.Formats {
			measure(b, store+"/query/"+format, same, "query", "--format", format, "SELECT * FROM orders")
		}
	}
}

func measure(b *testing.B, name string, env func(*testing.B) *hosttest.Env, args ...string) {
	b.Run(name, func(b *testing.B) {
		var cpu time.Duration
		for b.Loop() {
			command := env(b).Command(args...)
			if err := command.Run(); err != nil {
				b.Fatal(err)
			}
			cpu += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
		}
		b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
	})
}
