//go:build cgo

package duckdb

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/tidemark/tidemark/storage"
)

// usualMemory bounds DuckDB, whose cache would otherwise grow to 80% of the machine's memory.
var usualMemory = "2GB"

// DuckDB works on 2,048 rows at a time, so very long texts can outgrow any limit, at a commit or at each later checkpoint.
// A store that has done so has this file beside it, and from then on DuckDB's own limit.
func (b *backend) outgrownFile() string { return b.path + ".outgrown" }

func (b *backend) memorySetting() string {
	if _, err := os.Stat(b.outgrownFile()); err == nil {
		return ""
	}
	return "&memory_limit=" + usualMemory
}

// noteOutgrown takes an error of the host's own work, which must go through. A user's query that runs out of memory only fails.
func (b *backend) noteOutgrown(err error) error {
	if err == nil || b.path == "" || !strings.Contains(err.Error(), "Increasing the memory limit") {
		return err
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	if b.memorySetting() == "" && !b.broken.Load() {
		return fmt.Errorf("%s; the machine has too little memory for these rows, so cut long texts in the collector's query, or store in PostgreSQL", cause)
	}
	b.broken.Store(true)
	return errors.Join(fmt.Errorf("%w: %s; DuckDB may take more than %s from the next try on", storage.ErrUnavailable, cause, usualMemory), os.WriteFile(b.outgrownFile(), nil, 0o600))
}
