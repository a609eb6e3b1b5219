package watermark

import (
	"math"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// Verdict is what becomes of one row.
type Verdict uint8

const (
	// New rows are appended.
	New Verdict = iota
	// Replaces is an upsert that takes the place of a stored row.
	Replaces
	// Unsure rows need a look-up. The store turns each into New, Replaces or Held.
	Unsure
	// Held rows are in the table already.
	Held
	// Cached rows were admitted by the last run too.
	Cached
	// Repeated rows came twice in this run, or lost to a later upsert of their key.
	Repeated
	// Early rows are before since.
	Early
	// Sealed rows are at or below the seal.
	Sealed
	// Unchanged rows are counters that did not move.
	Unchanged

	verdicts
)

// Stored reports whether the row is written.
func (v Verdict) Stored() bool { return v == New || v == Replaces }

func (v Verdict) String() string {
	return [...]string{
		"new", "replaces the stored row", "needs a look-up", "already stored", "already stored, by the cache",
		"repeats a key in this run", "before since", "at or below the seal", "no counter changed",
	}[v]
}

// Tally counts rows by verdict.
type Tally [verdicts]int64

// Add counts more verdicts.
func (t *Tally) Add(verdicts []Verdict) {
	for _, v := range verdicts {
		t[v]++
	}
}

// Read is the number of rows.
func (t *Tally) Read() (n int64) {
	for _, count := range t {
		n += count
	}
	return n
}

// Stored is the number of rows written.
func (t *Tally) Stored() int64 { return t[New] + t[Replaces] }

// Match says how a store looks up [Unsure] rows (rule 6).
type Match struct {
	// Whole: an event is a repeat only if all its columns are equal, NULLs too.
	Whole bool
	// Replace says when an upsert that differs takes the stored row's place.
	Replace Replace
}

// Replace is a policy for upserts.
type Replace uint8

// The policies.
const (
	Always Replace = iota
	UnlessOlder
	Never
)

// Sifted is a batch with a verdict on each row.
type Sifted struct {
	Batch    *rows.Batch
	Verdicts []Verdict
	Match    Match
}

// Recent is the rows that a committed run admitted and that the next could admit again (rule 9).
type Recent map[rows.Hash]rows.Hash

// sent is a row that this run has admitted.
type sent struct {
	identity, content    rows.Hash // content tells one version of an upsert from another
	column, twin, number Point
	batch, row           int32
}

// Run applies the rules to the rows of one run, in bounded memory.
type Run struct {
	Window
	rule   *Rule
	from   Position
	began  time.Time
	recent Recent
	match  Match
	hasher rows.Hasher

	sent    []sent
	index   map[rows.Hash]int32 // into sent[:indexed], by identity
	indexed int
	batches int32
	room    int // in sent, before the run forgets
	// Every stored row above floor is in sent or may be among the forgotten, so any other is new.
	floor     Point
	forgotten forgotten

	admitAll bool
	progress progress
}

// Begin starts a run from p at the host's time now. Recent is nil unless the cache is warm.
func (r *Rule) Begin(p Position, recent Recent, now time.Time) *Run {
	run := &Run{
		Window: r.Ask(p), rule: r, from: p, began: now, recent: recent, match: Match{Whole: p.Reseeded},
		index: map[rows.Hash]int32{}, floor: p.Latest, room: leastRoom, forgotten: forgotten{first: math.MaxInt64, last: None},
		progress: progress{earliest: math.MaxInt64, latest: None, highest: None},
	}
	if r.SecondWriter || r.Kind == schemas.Upserts {
		run.floor = math.MaxInt64
	}
	if r.Kind == schemas.Upserts {
		run.room = MaxRemembered
	}
	return run
}

// BeginImport starts an import, which goes through rule 6 alone and replaces nothing.
func (r *Rule) BeginImport(p Position, now time.Time) *Run {
	run := r.Begin(p, nil, now)
	run.admitAll, run.match.Replace = true, Never
	return run
}

// Latest is the latest column that the stream has stored, this run's rows included.
func (run *Run) Latest() Point { return max(run.from.Latest, run.progress.latest) }

func pointAt(b *rows.Batch, column, row int) Point {
	if column < 0 || b.Vectors[column].IsNull(row) {
		return None
	}
	return max(Point(b.Vectors[column].Word(row)), Every)
}

// admit is rules 4 and 5.
func (w *Window) admit(rule *Rule, column, twin, number Point) Verdict {
	stamp := column
	if w.Frame != rule.ColumnFrame {
		stamp = twin
	}
	switch {
	case stamp != None && stamp < w.Since && (w.SinceID == None || number < w.SinceID):
		return Early
	case column != None && column <= w.Seal && (w.SealTwin == None || twin <= w.SealTwin):
		return Sealed
	}
	return New
}

// Sift judges a batch. The store must write each batch before it looks up the next.
func (run *Run) Sift(b *rows.Batch) Sifted {
	if len(run.sent) >= run.room {
		run.forget()
	}
	run.batches, run.sent = run.batches+1, slices.Grow(run.sent, b.Len())
	rule, verdicts := run.rule, make([]Verdict, b.Len())
	keyless := false
	for row := range verdicts {
		s := sent{column: pointAt(b, rule.column, row), twin: pointAt(b, rule.twin, row), number: pointAt(b, rule.number, row), batch: run.batches, row: int32(row)}
		run.progress.returned(rule, &s)
		if !run.admitAll {
			if verdicts[row] = run.admit(rule, s.column, s.twin, s.number); verdicts[row] != New {
				continue
			}
		}
		rising := s.column > run.progress.latest
		run.progress.admitted(run, &s)
		if rule.Kind == schemas.Upserts {
			verdicts[row] = run.upsert(b, verdicts, s)
			continue
		}
		columns := rule.identity
		if run.match.Whole {
			columns = rule.all
		} else if rule.keyless(b, row) {
			columns, keyless = rule.all, true
			run.floor = max(run.floor, s.column) // a hash cannot find the rows that agree with it
		}
		s.identity = run.hasher.Hash(b, row, columns)
		verdicts[row] = run.event(s, rising)
	}
	if keyless {
		rule.dropAgreeing(b, verdicts)
	}
	return Sifted{Batch: b, Verdicts: verdicts, Match: run.match}
}

// find looks for a row in sent. The index is filled only now, since rows whose stamps keep rising never need it.
func (run *Run) find(identity rows.Hash) (int32, bool) {
	for ; run.indexed < len(run.sent); run.indexed++ {
		run.index[run.sent[run.indexed].identity] = int32(run.indexed)
	}
	i, ok := run.index[identity]
	return i, ok
}

// event judges an admitted event. Rising says that it is later than all the run's others.
func (run *Run) event(s sent, rising bool) Verdict {
	if !rising {
		if _, ok := run.find(s.identity); ok {
			return Repeated
		}
	}
	run.sent = append(run.sent, s)
	if _, ok := run.recent[s.identity]; ok {
		return Cached
	}
	if s.column > run.floor && !run.forgotten.mayHold(&s) {
		return New
	}
	return Unsure
}

func (run *Run) upsert(b *rows.Batch, verdicts []Verdict, s sent) Verdict {
	s.content = run.hasher.Hash(b, int(s.row), run.rule.all)
	if s.identity = s.content; !run.rule.keyless(b, int(s.row)) {
		s.identity = run.hasher.Hash(b, int(s.row), run.rule.identity)
	}
	i, ok := run.find(s.identity)
	if !ok {
		if run.sent = append(run.sent, s); run.recent[s.identity] == s.content {
			return Cached
		}
		return Unsure
	}
	earlier := run.sent[i]
	if earlier.content == s.content || s.older(&earlier) || run.match.Replace == Never && earlier.batch != s.batch {
		return Repeated
	}
	if run.sent[i] = s; earlier.batch == s.batch {
		verdicts[earlier.row] = Repeated
	}
	return Unsure
}

// older ranks two versions of an upsert. Where both have a twin, it keeps them in order through a repeated hour.
func (s *sent) older(other *sent) bool {
	if s.twin != None && other.twin != None {
		return s.twin < other.twin
	}
	return s.column < other.column
}

func (r *Rule) keyless(b *rows.Batch, row int) bool {
	for _, c := range r.key {
		if b.Vectors[c].IsNull(row) {
			return true
		}
	}
	return false
}

// Same is rule 6 for two rows of one server: the store's look-up gives the same answer.
// Upserts that are the same may still differ.
func (r *Rule) Same(m Match, a *rows.Batch, i int, b *rows.Batch, j int) bool {
	equal := func(c int) bool { return a.Vectors[c].Equal(i, &b.Vectors[c], j) }
	agree := func(c int) bool { return equal(c) || a.Vectors[c].IsNull(i) || b.Vectors[c].IsNull(j) }
	every := func(columns []int, holds func(int) bool) bool {
		return !slices.ContainsFunc(columns, func(c int) bool { return !holds(c) })
	}
	switch {
	case m.Whole && r.Kind == schemas.Events:
		return every(r.all, equal)
	case r.keyless(a, i) || r.keyless(b, j):
		return equal(r.column) && every(r.identity[len(r.key):], equal) && every(r.all, agree)
	}
	return every(r.identity, equal)
}

// dropAgreeing finds repeats within one batch where a key holds a NULL, since a look-up sees only earlier batches.
func (r *Rule) dropAgreeing(b *rows.Batch, verdicts []Verdict) {
	type peers struct{ all, keyless []int }
	// Rows that agree have one stamp, and are equal in every column that has no NULL.
	shared := slices.DeleteFunc(slices.Clone(r.all), func(c int) bool { return c != r.column && b.Vectors[c].HasNulls() })
	groups, hasher := map[rows.Hash]peers{}, rows.Hasher{}
	for row, verdict := range verdicts {
		if verdict != New && verdict != Unsure {
			continue
		}
		group, keyless := hasher.Hash(b, row, shared), r.keyless(b, row)
		p := groups[group]
		candidates := p.keyless
		if keyless {
			candidates = p.all
		}
		if slices.ContainsFunc(candidates, func(earlier int) bool { return r.Same(Match{}, b, earlier, b, row) }) {
			verdicts[row] = Repeated
			continue
		}
		if p.all = append(p.all, row); keyless {
			p.keyless = append(p.keyless, row)
		}
		groups[group] = p
	}
}

// Describe names a row for a user by its key and its watermark column.
func (r *Rule) Describe(b *rows.Batch, row int) string {
	columns := slices.Clip(r.key)
	if r.column >= 0 && !slices.Contains(columns, r.column) {
		columns = append(columns, r.column)
	}
	return b.Describe(row, columns)
}
