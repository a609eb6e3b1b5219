//go:build cgo

package duckdb

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/storage"
)

func TestLongTextsThatOutgrowTheMemoryLimitLandAtTheNextTry(t *testing.T) {
	defer func(usual string) { usualMemory = usual }(usualMemory)
	usualMemory = "32MB"
	b := &backend{path: filepath.Join(t.TempDir(), "store.duckdb"), locks: map[storage.Lock]bool{}}
	if err := b.open(t.Context()); err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	texts, noise, random := rows.NewBatch([]schemas.Column{{Name: "body", Type: schemas.Text}}), make([]byte, 15_000), rand.NewChaCha8([32]byte{})
	for range 2100 {
		_, _ = random.Read(noise)
		texts.Vectors[0].AppendString(fmt.Sprintf("%x", noise))
	}
	store := func() (stored int, err error) {
		s, err := b.Connect(t.Context())
		if err != nil {
			return 0, err
		}
		defer s.Close()
		_, created := s.Exec(t.Context(), storage.Statement{SQL: "CREATE TABLE IF NOT EXISTS t (body text)"})
		_, began := s.Begin(t.Context(), nil)
		if err := errors.Join(created, began, s.Append(t.Context(), "t", []storage.Segment{{Batch: texts}}), s.Commit(t.Context())); err != nil {
			return 0, err
		}
		err = s.Scan(t.Context(), storage.Statement{SQL: "SELECT count(body) FROM t"}, []any{&stored}, func() error { return nil })
		return stored, err
	}
	if _, err := store(); !errors.Is(err, storage.ErrUnavailable) {
		t.Fatalf("the first try gave %v, want the store to be unavailable", err)
	}
	if stored, err := store(); err != nil || stored != texts.Len() {
		t.Errorf("the second try stored %d rows: %v", stored, err)
	}
	if _, err := os.Stat(b.outgrownFile()); err != nil {
		t.Errorf("the next process would not know: %v", err)
	}
}
