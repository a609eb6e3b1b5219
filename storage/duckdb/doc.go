// Package duckdb keeps the store in one DuckDB file, inside the host's process. It needs cgo.
package duckdb
