package runner

import (
	"context"
	"slices"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/rows"
)

// maxHeld bounds the hashes of one column that a stream keeps from its last run, and those from before. The text of any other is only fetched again.
const maxHeld = 50_000

// heldTexts is the hashes, by column, whose texts the store is known to have. It does not change once made.
type heldTexts struct {
	hashes map[string]*protocol.Hashes
	// version is the checkpoint's after the stream's last commit. Any other may be a purge's, which removes texts.
	version int64
}

// heldTexts gives the run's request the texts that the plugin need not fetch. Only a cold stream reads them from the store.
func (a *attempt) heldTexts(ctx context.Context) map[string]*protocol.Hashes {
	s := a.stream
	s.mu.Lock()
	held, cached, down := s.texts, s.cache, len(s.waiting) > 0
	s.mu.Unlock()
	if a.from != nil {
		cached = a.from
	}
	switch {
	case held != nil && (cached == nil || cached.Version == held.version):
		a.texts.from = held
	case cached == nil || down:
		return nil
	default:
		a.texts.from = &heldTexts{version: cached.Version, hashes: map[string]*protocol.Hashes{}}
		if s.Database != "" { // the store lists them by server, and each of 200 databases must not keep them all
			break
		}
		stored, _ := a.store.Texts(ctx, a.TableName(), s.Server, maxHeld) // without them the plugin fetches every text
		for column, hashes := range stored {
			slices.Sort(hashes)
			a.texts.from.hashes[column] = &protocol.Hashes{Hashes: hashes}
		}
	}
	return a.texts.from.hashes
}

// textLog is what one run learns of texts.
type textLog struct {
	from *heldTexts
	// used has, by column, the hashes of the rows that had their text with them or in the store.
	used  map[string][]int64
	added bool
}

func (l *textLog) note(d *schemas.Declaration, b *rows.Batch) {
	if l.used == nil {
		l.used = map[string][]int64{}
	}
	for i, column := range d.Columns {
		if !column.StoredOnce() {
			continue
		}
		var held []int64
		if l.from != nil {
			held = l.from.hashes[column.Name].GetHashes()
		}
		texts, hashes, used := &b.Vectors[i], &b.Vectors[d.Index(column.OncePer)], l.used[column.Name]
		for row := 0; row < b.Len() && len(used) < maxHeld; row++ {
			if _, had := slices.BinarySearch(held, hashes.Word(row)); !hashes.IsNull(row) && (had || !texts.IsNull(row)) {
				used, l.added = append(used, hashes.Word(row)), l.added || !had
			}
		}
		l.used[column.Name] = used
	}
}

// after is what the store holds once the run has committed on a version of the checkpoint.
func (l *textLog) after(version int64) *heldTexts {
	if l.from == nil || l.from.version != version {
		return nil
	}
	next := &heldTexts{hashes: l.from.hashes, version: version + 1}
	if l.added {
		next.hashes = map[string]*protocol.Hashes{}
		for column, used := range l.used {
			if held := l.from.hashes[column].GetHashes(); len(held) < maxHeld {
				used = append(used, held...)
			}
			slices.Sort(used)
			next.hashes[column] = &protocol.Hashes{Hashes: slices.Clone(slices.Compact(used))}
		}
	}
	return next
}
