package questions

import (
	"cmp"
	"context"
	"errors"

	"github.com/tidemark/tidemark/storage"
)

// Selection is a reader's own statement, held to the bounds of an answer.
type Selection struct {
	SQL string `json:"sql"`
	// Limit is the most rows to give. Default: [MaxRows].
	Limit int `json:"limit,omitempty"`
}

// Ask runs the statement under the store's guards.
func (s Selection) Ask(ctx context.Context, store storage.Store) (Answer, error) {
	into := gatherer{limit: min(cmp.Or(max(s.Limit, 0), MaxRows), MaxRows), Answer: Answer{Rows: [][]any{}}}
	err := store.Query(ctx, s.SQL, &into)
	if errors.Is(err, errFull) {
		into.Truncated, err = true, nil
	}
	return into.Answer, err
}

// MaxRows is one more than is wanted, which shows whether there are more.
func (g *gatherer) MaxRows() int { return g.limit + 1 }
