package model_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// The run has more rows than it can remember, each of them twice, so only the store can tell it what it has sent.
func TestLargeRunLandsOnceOrNotAtAll(t *testing.T) {
	const keys = watermark.MaxRemembered + 20_000
	now := time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)
	for _, kind := range storeKinds[1:] {
		open := kind.open(t)
		for name, upserts := range map[string]bool{"events": false, "upserts": true} {
			t.Run(kind.name+"/"+name, func(t *testing.T) {
				s, err := newSite(open, shape{Mark: utcColumn, Scope: cacheable, Upserts: upserts}, runner.Options{Now: func() time.Time { return now }})
				if err != nil {
					t.Fatal(err)
				}
				defer s.stop()
				want, again := make([]row, keys), make([]row, keys)
				for i := range want {
					want[i] = row{serial: int64(i), at: place{point(i), null, watermark.At(now) - point(i/3)}}
					if again[i] = want[i]; upserts { // an older version
						again[i].serial, again[i].at[utc] = -1, want[i].at[utc]-1
					}
				}
				sent := slices.Concat(want, again)
				rand.New(rand.NewPCG(1, 2)).Shuffle(len(sent), func(i, j int) { sent[i], sent[j] = sent[j], sent[i] })

				s.spy.FailOnce(hosttest.Save, errInjected)
				for _, want := range [][]row{nil, want} {
					result := s.host(false).Run(t.Context(), &runner.Job{Server: s.server, Rule: s.rule, Source: sending(sent)})[0]
					got, err := s.read()
					if err != nil || !slices.EqualFunc(got.rows, want, func(a stored, b row) bool { return a.row == b }) {
						t.Fatalf("the table has %d rows, which are not the %d wanted: %v, %+v", len(got.rows), len(want), err, result)
					}
					if writes := s.spy.Take()[hosttest.Write]; writes < 2 {
						t.Fatalf("the run was no large one: it made %d writes", writes)
					}
				}
				if held := s.host(false).Remembered(); held > watermark.MaxRecent {
					t.Errorf("the cache holds %d rows", held)
				}
			})
		}
	}
}

// Compared pair by pair, these rows would take the store longer than a statement may, on every run.
func TestManyKeylessRowsWithOneStampLandOnce(t *testing.T) {
	for _, kind := range storeKinds[1:] {
		t.Run(kind.name, func(t *testing.T) {
			s, err := newSite(kind.open(t), shape{Mark: utcColumn}, runner.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer s.stop()
			const half = 20_000
			ties, at := make([]row, 2*half), place{null, null, watermark.At(time.Now())}
			for i := range ties {
				ties[i] = row{serial: int64(i), at: at}
			}
			for _, sent := range [][]row{ties[:half], ties} {
				if result := s.host(false).Run(t.Context(), &runner.Job{Server: s.server, Rule: s.rule, Source: sending(sent)})[0]; result.RowsStored != half {
					t.Fatalf("%+v", result)
				}
			}
		})
	}
}

func sending(list []row) source {
	return source{collect: func(_ *protocol.CollectRequest, onBatch func([]byte) error) (*protocol.Trailer, error) {
		return &protocol.Trailer{}, send(list, 20_000, onBatch)
	}}
}
