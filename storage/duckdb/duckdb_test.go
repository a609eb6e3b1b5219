//go:build cgo

package duckdb_test

import (
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidemark/tidemark/storage"
	"github.com/tidemark/tidemark/storage/duckdb"
	"github.com/tidemark/tidemark/storage/storetest"
)

func TestStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Database {
		path := filepath.Join(t.TempDir(), "store.duckdb")
		return storetest.Database{
			Open: func() (storage.Store, error) { return duckdb.Open(t.Context(), path) },
			Exec: func(statement string) {
				db, err := sql.Open("duckdb", path)
				if err == nil {
					_, err = db.ExecContext(t.Context(), statement)
					err = errors.Join(err, db.Close())
				}
				if err != nil {
					t.Fatal(err)
				}
			},
			Fingerprint: func() string {
				content, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				return fmt.Sprintf("%x", sha256.Sum256(content))
			},
		}
	})
}
