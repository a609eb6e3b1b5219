package watermark_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

var noon = time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)

// event is stamped ago microseconds before noon.
type event struct{ id, ago int64 }

// stream makes runs into a table that is a map from id to stamp.
type stream struct {
	rule  *watermark.Rule
	table map[int64]int64
	watermark.Outcome
}

func newStream(kind schemas.Kind) *stream {
	rule := watermark.NewRule(&schemas.Declaration{
		Kind: kind, Key: []string{"id"}, Watermark: schemas.Watermark{Column: "at", Cacheable: true},
		Columns: []schemas.Column{{Name: "id", Type: schemas.Int64}, {Name: "at", Type: schemas.TimestampTZ}},
	})
	return &stream{rule, map[int64]int64{}, watermark.Outcome{Position: watermark.Start()}}
}

// run gives the verdicts as they were before any look-up.
func (s *stream) run(t *testing.T, events []event, trailer *protocol.Trailer) (tally watermark.Tally) {
	t.Helper()
	run := s.rule.Begin(s.Position, s.Recent, noon)
	for chunk := range slices.Chunk(events, 5000) {
		b := rows.NewBatch(s.rule.Columns)
		for _, e := range chunk {
			b.Vectors[0].AppendWord(e.id)
			b.Vectors[1].AppendWord(noon.UnixMicro() - e.ago)
		}
		sifted := run.Sift(b)
		tally.Add(sifted.Verdicts)
		for i, verdict := range sifted.Verdicts {
			e := chunk[i]
			ago, held := s.table[e.id]
			if verdict == watermark.New && held {
				t.Fatalf("%+v was appended twice", e)
			}
			replaces := sifted.Match.Replace == watermark.Always || e.ago <= ago
			if verdict == watermark.New || verdict == watermark.Unsure && (!held || replaces) {
				s.table[e.id] = e.ago
			}
		}
	}
	s.Outcome = run.Finish(trailer, noon, time.Time{})
	return tally
}

func (s *stream) markAgo() int64 { return noon.UnixMicro() - int64(s.Position.Mark) }

const many = 2*watermark.MaxRemembered + 1000

// backlogs are many events, all within the overlap.
func backlogs() map[string][]event { return backlogsOf(many, 1) }

// backlogsOf has events so many microseconds apart, and as many that share one stamp.
func backlogsOf(count int, apart int64) map[string][]event {
	ascending, ties := make([]event, count), make([]event, count)
	for i := range int64(count) {
		ascending[i], ties[i] = event{i, 1 + (int64(count)-1-i)*apart}, event{i, 1}
	}
	descending, shuffled := slices.Clone(ascending), slices.Clone(ascending)
	slices.Reverse(descending)
	rand.New(rand.NewPCG(1, 2)).Shuffle(count, func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	return map[string][]event{"ascending": ascending, "descending": descending, "shuffled": shuffled, "ties": ties}
}

func TestEventsPastWhatARunRemembersLandOnce(t *testing.T) {
	all := backlogsOf(30_000, 100_000)
	all["ties"] = backlogsOf(watermark.MaxRecent+20_000, 1)["ties"]
	for order, events := range all {
		t.Run(order, func(t *testing.T) {
			s := newStream(schemas.Events)
			for range 2 {
				s.run(t, slices.Concat(events, events), nil)
				if len(s.table) != len(events) || s.markAgo() != 1 || len(s.Recent) > watermark.MaxRecent {
					t.Fatalf("%d of %d rows landed, the mark is %d µs back, and the cache holds %d", len(s.table), many, s.markAgo(), len(s.Recent))
				}
			}
		})
	}
}

func TestBacklogNeedsNoLookUp(t *testing.T) {
	all := backlogsOf(many, 100_000)
	for _, order := range []string{"ascending", "descending", "shuffled"} {
		if tally := newStream(schemas.Events).run(t, all[order], nil); tally[watermark.New] != many {
			t.Errorf("%s: %d rows needed one", order, tally[watermark.Unsure])
		}
	}
}

func TestLatestUpsertWinsPastWhatARunRemembers(t *testing.T) {
	for order, latest := range backlogs() {
		t.Run(order, func(t *testing.T) {
			older := slices.Clone(latest)
			for i := range older {
				older[i].ago += 7
			}
			s := newStream(schemas.Upserts)
			// The last run is small: a cache of versions that the table refused would skip its rows.
			for _, events := range [][]event{slices.Concat(older, latest, older), older[many-10:], latest[many-10:]} {
				s.run(t, events, nil)
				want := latest
				if len(events) < many {
					want = events
				}
				if i := slices.IndexFunc(want, func(e event) bool { return s.table[e.id] != e.ago }); i >= 0 {
					t.Fatalf("the table has %d µs for %+v", s.table[want[i].id], want[i])
				}
			}
		})
	}
}

func TestMarkFromSampledStampsLagsTheHorizonAndCatchesUp(t *testing.T) {
	const horizonAgo = many / 2
	horizon := &protocol.Trailer{Horizon: &protocol.Clock{Utc: new(noon.UnixMicro() - horizonAgo)}}
	all := backlogs()
	delete(all, "ties")
	for order, events := range all {
		s := newStream(schemas.Events)
		if s.run(t, events, horizon); s.markAgo() < horizonAgo || s.markAgo() > horizonAgo+many/100 {
			t.Errorf("%s: the mark is %d µs back, and the horizon %d", order, s.markAgo(), horizonAgo)
		}
		if s.run(t, events, nil); s.markAgo() != 1 {
			t.Errorf("%s: without a horizon the mark is still %d µs back", order, s.markAgo())
		}
	}
}

func TestCappedRunThatCannotAdvanceIsReported(t *testing.T) {
	s, page := newStream(schemas.Events), []event{{1, 10}, {2, 5}}
	for i, wantStuck := range []bool{false, true} {
		if s.run(t, page, &protocol.Trailer{Capped: true}); (s.Stuck != nil) != wantStuck {
			t.Errorf("run %d: %v", i+1, s.Stuck)
		}
	}
}

func TestSlowRunDoesNotMarkWhatWasWrittenAfterItsQuery(t *testing.T) {
	s := newStream(schemas.Events)
	run := s.rule.Begin(s.Position, nil, noon)
	run.Sift(batchOf(t, s.rule, []any{1, noon.Add(time.Second)}, []any{2, noon.Add(5 * time.Minute)}))
	if got := run.Finish(nil, noon.Add(10*time.Minute), time.Time{}).Position.Mark.Time(); !got.Equal(noon.Add(time.Second)) {
		t.Errorf("the mark is %v", got)
	}
}

func TestIDsAtBothEndsOfTheirRangeAreAdmitted(t *testing.T) {
	rule := watermark.NewRule(&schemas.Declaration{
		Kind: schemas.Events, Key: []string{"id"}, Watermark: schemas.Watermark{Column: "id"}, Columns: []schemas.Column{{Name: "id", Type: schemas.Int64}},
	})
	p := watermark.Start()
	for _, id := range []int64{math.MinInt64, math.MinInt64 + 1, math.MinInt64 + 5, 0, math.MaxInt64} {
		run := rule.Begin(p, nil, noon)
		if verdict := run.Sift(batchOf(t, rule, []any{id})).Verdicts[0]; verdict != watermark.New && verdict != watermark.Unsure {
			t.Errorf("id %d: %s", id, verdict)
		}
		p = run.Finish(nil, noon, time.Time{}).Position
	}
	if p.Mark != math.MaxInt64 || p.Reseeded {
		t.Errorf("it ended at %+v", p)
	}
}

// In the repeated hour a row can be past the horizon by its twin alone.
func TestSecondWriterDoesNotTurnTheFrameOnATwinPastTheHorizon(t *testing.T) {
	rule := watermark.NewRule(&schemas.Declaration{
		Kind: schemas.Events, Key: []string{"utc"}, Watermark: schemas.Watermark{Column: "local", UTCTwin: "utc"}, SecondWriter: true,
		Columns: []schemas.Column{{Name: "local", Type: schemas.Timestamp}, {Name: "utc", Type: schemas.TimestampTZ}},
	})
	local, twin := watermark.At(noon.Add(-5*time.Hour)), watermark.At(noon)
	run := rule.Begin(watermark.Start(), nil, noon)
	run.Sift(batchOf(t, rule, []any{local.Time(), twin.Time()}))
	p := run.Finish(&protocol.Trailer{Horizon: &protocol.Clock{Utc: new(int64(twin) - 1)}}, noon, time.Time{}).Position
	found := watermark.Maxima{Column: local + 1, Twin: twin, Number: watermark.None, Keyless: watermark.None, Latest: local + 1}
	if p = rule.Resume(p, found); p.Frame != watermark.Local || p.Mark != local {
		t.Errorf("it resumed at %+v", p)
	}
}
