// Package model_test plays random histories through the real runner and the stores, and checks the promise after every step.
//
// A [history] is plain data: a declaration, a time zone and a list of steps. A failure prints the shortest
// one as Go, ready for cases_test.go. For a longer search: go test -histories 20 -rapid.seed 0
package model_test

import (
	"flag"
	"os"
	"strconv"
	"testing"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/tidemark/tidemark/schemas/pgtest"
)

var scale = flag.Float64("histories", 1, "play this many times the usual number of histories")

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides both
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(pgtest.Main(m))
}

func TestRandomHistoriesKeepThePromise(t *testing.T) {
	for _, kind := range storeKinds {
		t.Run(kind.name, func(t *testing.T) {
			place := kind.open(t)
			if err := flag.Set("rapid.checks", strconv.Itoa(int(*scale*float64(kind.histories)))); err != nil {
				t.Fatal(err)
			}
			var total totals
			rapid.Check(t, func(t *rapid.T) { total.add(play(t, place, drawHistory(t))) })
			t.Logf("%+v", total)
			if !t.Failed() && (total.promised == 0 || total.purged == 0 || total.faults == 0 || total.warmRuns == 0) {
				t.Error("the histories are too tame to show anything")
			}
		})
	}
}

// totals says how much the histories did.
type totals struct{ histories, steps, runs, warmRuns, faults, promised, purged int }

func (t *totals) add(more totals) {
	*t = totals{
		t.histories + more.histories, t.steps + more.steps, t.runs + more.runs, t.warmRuns + more.warmRuns,
		t.faults + more.faults, t.promised + more.promised, t.purged + more.purged,
	}
}
