//go:build cgo

package duckdb_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"testing"

	"github.com/tidemark/tidemark/storage/duckdb"
)

func TestALargeStoresTablesAreMeasuredByTheirBlocks(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "it's.duckdb")
	store, err := duckdb.Open(t.Context(), path)
	check(err)
	check(errors.Join(store.Prepare(t.Context(), nil, nil), store.Close()))
	db, err := sql.Open("duckdb", path)
	check(err)
	_, err = db.ExecContext(t.Context(), `SET force_compression = 'uncompressed';
		INSERT INTO tidemark_texts SELECT 1, 't', 'c', n, now(), repeat('x', 1000000) || n FROM range(40) AS numbers (n)`)
	check(errors.Join(err, db.Close()))

	store, err = duckdb.Open(t.Context(), path)
	check(err)
	defer store.Close()
	sizes, err := store.Sizes(t.Context())
	check(err)
	var texts, others int64
	for _, size := range sizes {
		if size.Table == "tidemark_texts" && size.Rows == 40 {
			texts = size.Bytes
		} else {
			others += size.Bytes
		}
	}
	if texts < 40e6 || texts > 42e6 || others > 1e6 {
		t.Errorf("40 MB of texts measure as %+v", sizes)
	}
}
