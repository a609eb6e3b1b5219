//go:build !cgo

package duckdb

import (
	"context"
	"errors"

	"github.com/tidemark/tidemark/storage"
)

// Open fails: this build has no DuckDB.
func Open(context.Context, string) (storage.Store, error) {
	return nil, errors.New("this build has no DuckDB, because it was made without cgo; set store: postgres://… in the config, or build with CGO_ENABLED=1")
}
