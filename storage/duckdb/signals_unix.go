//go:build cgo && unix

package duckdb

import (
	"os/signal"
	"syscall"
)

// A write past a file size limit must fail as on a full disk. On one of DuckDB's own
// threads, where Go does not hold the signal back, it would end the process.
func init() { signal.Ignore(syscall.SIGXFSZ) }
