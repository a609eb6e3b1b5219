package watermark

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/tidemark/tidemark/schemas/rows"
)

// A key that has gone keeps its baseline this long, while there are few enough keys.
const (
	baselineLife = 7 * 24 * time.Hour
	maxBaselines = 50_000
	// Below this many bytes a second write costs more than it saves.
	leastSettled = 4 << 10
)

// Baselines is what a committed counters run leaves for the next. Both parts belong to the store format.
//
// Most of a server's thousands of statements are idle in any minute. So their baselines
// settle in Base, which is seldom written, and each run writes only Changes.
type Baselines struct {
	// Base is entries: a key's hash, a length, and a [baseline].
	Base []byte
	// Changes is a [heading], and then the entries that are newer than those in Base.
	Changes []byte
}

// heading describes the run that wrote the baselines.
type heading struct {
	at       Point
	skew     int64    // the source's clock less the host's
	carried  int64    // the bytes of unchanged entries that runs have written again since Base was
	counters []string // each one's name and type
}

func (h *heading) append(out []byte) []byte {
	for _, n := range []int64{int64(h.at), h.skew, h.carried, int64(len(h.counters))} {
		out = binary.AppendVarint(out, n)
	}
	for _, counter := range h.counters {
		out = appendSized(out, []byte(counter))
	}
	return out
}

// baseline is one key's last reading.
type baseline struct {
	gone     Point // the last run that saw it, or None if that is the heading's
	epoch    Point
	row      uint64 // a hash of all its columns
	readings []reading
}

// reading is a counter's value: the words of its vector.
type reading struct {
	known     bool
	low, high int64
}

func (b *baseline) append(out []byte) []byte {
	out = binary.LittleEndian.AppendUint64(appendPoint(appendPoint(out, b.gone), b.epoch), b.row)
	for _, r := range b.readings {
		switch {
		case !r.known:
			out = append(out, 0)
		case r.high == 0 && uint64(r.low) < 1<<63:
			out = binary.AppendUvarint(out, uint64(r.low)+2)
		default:
			out = binary.AppendVarint(binary.AppendVarint(append(out, 1), r.low), r.high)
		}
	}
	return out
}

// read reuses the memory of b's readings.
func (b *baseline) read(encoded []byte, counters int) {
	in := decoder{rest: encoded}
	b.gone, b.epoch, b.row, b.readings = in.point(), in.point(), binary.LittleEndian.Uint64(in.take(8)), b.readings[:0]
	for range counters {
		r := reading{}
		if n := in.unsigned(); n == 1 {
			r = reading{true, in.signed(), in.signed()}
		} else if n > 1 {
			r = reading{known: true, low: int64(n - 2)}
		}
		b.readings = append(b.readings, r)
	}
}

// appendPoint spends one byte on None.
func appendPoint(out []byte, p Point) []byte {
	if p == None {
		return append(out, 0)
	}
	return binary.AppendVarint(append(out, 1), int64(p))
}

func appendSized(out, value []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(value))), value...)
}

func appendEntry(out []byte, key rows.Hash, encoded []byte) []byte {
	return appendSized(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(out, key.Hi), key.Lo), encoded)
}

// decoder reads zeros once it has met damage.
type decoder struct {
	rest    []byte
	damaged bool
}

func (d *decoder) take(n uint64) (part []byte) {
	if n > uint64(len(d.rest)) {
		d.rest, d.damaged = nil, true
		return make([]byte, 8)
	}
	part, d.rest = d.rest[:n:n], d.rest[n:]
	return part
}

func (d *decoder) unsigned() uint64 {
	n, size := binary.Uvarint(d.rest)
	d.take(cmp.Or(uint64(max(size, 0)), 1<<63))
	return n
}

func (d *decoder) signed() int64 {
	n := d.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

func (d *decoder) point() Point {
	if d.unsigned() == 0 {
		return None
	}
	return Point(d.signed())
}

// entry is one key's baseline during a run.
type entry struct {
	key     rows.Hash
	encoded []byte
	settled bool // it is the one in Base
	seen    bool // by this run
	changed bool // by this run
}

// ledger is a stream's baselines during a run. Between runs only their encoding is kept.
type ledger struct {
	heading
	base    []byte
	entries []entry
	index   map[rows.Hash]int32
}

func openLedger(stored Baselines) (*ledger, error) {
	const typicalEntry = 64
	room := (len(stored.Base) + len(stored.Changes)) / typicalEntry
	l := &ledger{heading: heading{at: None}, base: stored.Base, entries: make([]entry, 0, room), index: make(map[rows.Hash]int32, room)}
	base, changes := decoder{rest: stored.Base}, decoder{rest: stored.Changes}
	if len(stored.Changes) > 0 {
		l.at, l.skew, l.carried = Point(changes.signed()), changes.signed(), changes.signed()
		for n := changes.signed(); n > 0 && !changes.damaged; n-- {
			l.counters = append(l.counters, string(changes.take(changes.unsigned())))
		}
	}
	for _, in := range []*decoder{&base, &changes} {
		for len(in.rest) > 0 {
			e := l.entry(rows.Hash{Hi: binary.LittleEndian.Uint64(in.take(8)), Lo: binary.LittleEndian.Uint64(in.take(8))})
			e.encoded, e.settled = in.take(in.unsigned()), in == &base
		}
		if in.damaged {
			return nil, errors.New("the counters' baselines in the checkpoint are damaged; delete that row of table checkpoints")
		}
	}
	return l, nil
}

// entry finds a key's entry, or adds an empty one. It is good until the next call.
func (l *ledger) entry(key rows.Hash) *entry {
	i, ok := l.index[key]
	if !ok {
		i = int32(len(l.entries))
		l.index[key], l.entries = i, append(l.entries, entry{key: key})
	}
	return &l.entries[i]
}

func (e *entry) set(encoded []byte) {
	if !bytes.Equal(e.encoded, encoded) {
		e.encoded, e.settled, e.changed = bytes.Clone(encoded), false, true
	}
}

func (e *entry) gone() Point { return (&decoder{rest: e.encoded}).point() }

// close ends the run that next describes. Rebased says that Base has changed.
func (l *ledger) close(next heading) (stored Baselines, rebased bool) {
	sameCounters := slices.Equal(l.counters, next.counters)
	oldest := l.oldestKept(next.at)
	kept, size := make([]*entry, 0, len(l.entries)), 0
	next.carried = l.carried
	for i := range l.entries {
		e := &l.entries[i]
		if !e.seen && e.gone() == None {
			e.set(append(appendPoint(nil, l.at), e.encoded[min(1, len(e.encoded)):]...))
		}
		if !e.seen && (!sameCounters || e.gone() <= oldest) {
			rebased = rebased || len(l.base) > 0 // or its older entry there would come back
			continue
		}
		kept, size = append(kept, e), size+len(e.encoded)
		if !e.settled && !e.changed {
			next.carried += int64(len(e.encoded))
		}
	}
	// Writing Base pays once runs have spent as much on carrying what it would hold.
	if rebased = rebased || next.carried > int64(max(size, leastSettled)); rebased {
		next.carried, stored.Base = 0, make([]byte, 0, size+18*len(kept))
	} else {
		stored.Base = l.base
	}
	stored.Changes = next.append(nil)
	for _, e := range kept {
		if rebased {
			stored.Base = appendEntry(stored.Base, e.key, e.encoded)
		} else if !e.settled {
			stored.Changes = appendEntry(stored.Changes, e.key, e.encoded)
		}
	}
	stored.Changes = bytes.Clone(stored.Changes) // it is kept until the next run, so without room to spare
	return stored, rebased
}

// oldestKept is the time at or before which a key that has gone loses its baseline.
// They go a day's worth or a tenth at a time, since each going rewrites Base.
func (l *ledger) oldestKept(now Point) Point {
	const day = Point(24 * time.Hour / time.Microsecond)
	oldest := now.minus(baselineLife.Microseconds()) / day * day
	if len(l.entries) <= maxBaselines {
		return oldest
	}
	var gone []Point
	for i := range l.entries {
		if e := &l.entries[i]; !e.seen && e.gone() == None {
			gone = append(gone, l.at)
		} else if !e.seen {
			gone = append(gone, e.gone())
		}
	}
	if len(gone) < maxBaselines/10 {
		return oldest
	}
	slices.Sort(gone)
	return max(oldest, gone[min(len(l.entries)-maxBaselines*9/10, len(gone))-1])
}
