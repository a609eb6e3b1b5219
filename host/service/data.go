package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/host/history"
	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
)

// QueryRequest is one read-only statement, and one of [output.Formats].
type QueryRequest struct{ SQL, Format string }

// maxQueries keeps readers from taking the connections and memory that collection needs. More wait their turn.
const maxQueries = 4

// Query writes a statement's result. It needs no plugin.
func (h *Host) Query(ctx context.Context, request QueryRequest, w io.Writer) error {
	select {
	case h.queries <- struct{}{}:
		defer func() { <-h.queries }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	result, err := output.New(request.Format, w)
	if err != nil {
		return err
	}
	store, err := h.open(ctx, false)
	if err != nil {
		return err
	}
	if _, err := store.Servers(ctx); err != nil { // says so if the store is empty
		return err
	}
	if err := store.Query(ctx, request.SQL, result); err != nil {
		return err
	}
	return result.Close()
}

// ImportRequest loads a file of history into one collector's table for one server.
type ImportRequest struct {
	Server, Collector, Path string
	// Name, if set, is what messages call the file.
	Name string
}

// Imported is the outcome of an import.
type Imported struct {
	runner.Imported
	Notes []string `json:"notes"`
}

// Import stores those of a file's rows that the table lacks, all or nothing.
func (h *Host) Import(ctx context.Context, request ImportRequest) (Imported, error) {
	h.work.RLock()
	defer h.work.RUnlock()
	result, err := h.importFile(ctx, request)
	if err != nil && request.Name != "" {
		err = errors.New(strings.ReplaceAll(err.Error(), request.Path, request.Name))
	}
	return result, err
}

func (h *Host) importFile(ctx context.Context, request ImportRequest) (result Imported, err error) {
	c, err := h.Catalog(ctx)
	if err != nil {
		return result, err
	}
	d, err := c.Find(request.Server, request.Collector)
	if err != nil {
		return result, err
	}
	file, err := history.Open(request.Path, d)
	if err != nil {
		return result, err
	}
	defer file.Close()
	_, r, err := h.ready(ctx)
	if err != nil {
		return result, err
	}
	if !slices.Contains(c.Running(), d) {
		if err := h.store.Prepare(ctx, []*schemas.Declaration{d}, nil); err != nil {
			return result, err
		}
	}
	var progress Progress
	result.Imported, err = r.Import(ctx, request.Server, watermark.NewRule(d), func() (*rows.Batch, error) {
		b, err := file.Next()
		if err == nil {
			progress.Done, progress.Total = file.Progress()
			progress.Rows += int64(b.Len())
			ReportProgress(ctx, progress)
		}
		return b, err
	})
	if err != nil {
		return Imported{}, fmt.Errorf("%w\nnothing was imported", err)
	}
	result.Notes = append([]string{}, file.Notes()...)
	if retention := c.Config.RetentionOf(d); result.RowsStored > 0 && h.options.Runner.Now().Sub(result.Oldest) > retention {
		result.Notes = append(result.Notes, fmt.Sprintf("some rows have a collection_time before the retention of %s, so the next purge removes them; raise collectors.%s.retention to keep them",
			schemas.FormatDuration(retention), d.Name))
	}
	return result, nil
}
