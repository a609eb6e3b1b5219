package service

import (
	"context"
	"fmt"

	"github.com/tidemark/tidemark/host/questions"
)

// Reader is [Questions], and a reader's own SQL.
type Reader interface {
	Questions
	Select(context.Context, questions.Selection) (questions.Answer, error)
}

// Select is [Host.Query] for a reader that wants the first rows, soon.
func (h *Host) Select(ctx context.Context, selection questions.Selection) (questions.Answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, questions.Timeout, fmt.Errorf("the query was cancelled after %s; narrow it with a WHERE on server_id and collection_time", questions.Timeout))
	defer cancel()
	select {
	case h.queries <- struct{}{}:
		defer func() { <-h.queries }()
	case <-ctx.Done():
		return questions.Answer{}, fmt.Errorf("%d other queries are keeping the store busy; end one, or try again", maxQueries)
	}
	store, err := h.open(ctx, false)
	if err != nil {
		return questions.Answer{}, err
	}
	if _, err := store.Servers(ctx); err != nil { // says so if the store is empty
		return questions.Answer{}, err
	}
	return selection.Ask(ctx, store)
}

// ReleaseDuckDB lets other processes have a DuckDB store until the next call needs it.
// It is for a host that only reads, and every call must have returned.
func (h *Host) ReleaseDuckDB() error {
	h.opening.Lock()
	defer h.opening.Unlock()
	store := h.store
	if store == nil || DuckDBFile(h.Config()) == "" {
		return nil
	}
	h.store = nil
	return store.Close()
}
