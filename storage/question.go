package storage

import (
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas/rows"
)

// Question is a SELECT that is asked again and again with other values. It is held to what a
// user's query may do, but is checked only the first time.
type Question struct {
	// SQL names each value as @name.
	SQL string
	// Values has one row, and a column for each name.
	Values *rows.Batch
	// Reads lists the tables without which the answer is [MissingTables].
	Reads []string
	// MaxRows cuts the result.
	MaxRows int
	Timeout time.Duration
}

// MissingTables is the error for a question about tables that the store does not have.
type MissingTables []string

func (m MissingTables) Error() string { return "the store has no table " + strings.Join(m, " or ") }
