package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/history"
	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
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
	if retention := c.Config.RetentionOf(d.Name); result.RowsStored > 0 && h.options.Runner.Now().Sub(result.Oldest) > retention {
		result.Notes = append(result.Notes, fmt.Sprintf("some rows have a collection_time before the retention of %s, so the next purge removes them; raise collectors.%s.retention to keep them",
			schemas.FormatDuration(retention), d.Name))
	}
	return result, nil
}

// PurgeRequest may set one age for every table, in place of their retentions.
type PurgeRequest struct{ OlderThan *time.Duration }

// Purged is what a purge removed from one table.
type Purged struct {
	Table  string    `json:"table"`
	Before time.Time `json:"before"`
	Rows   int64     `json:"rows"`
}

// Purge applies retention now, also to the tables of collectors that are no longer loaded.
func (h *Host) Purge(ctx context.Context, request PurgeRequest) ([]Purged, error) {
	h.work.RLock()
	defer h.work.RUnlock()
	// The catalog refuses a misspelt collector in the config, whose rows would go by the default retention.
	c, r, err := h.ready(ctx)
	if err != nil {
		return nil, err
	}
	return h.purge(ctx, r, c.Config, request)
}

func (h *Host) purge(ctx context.Context, r *runner.Runner, cfg *config.Config, request PurgeRequest) (purged []Purged, err error) {
	census, former, err := h.store.Census(ctx)
	if err != nil {
		return nil, err
	}
	writers, retention := map[string][]*watermark.Rule{}, map[string]time.Duration{storage.LogTable: cfg.Retention}
	for _, d := range census {
		writers[d.TableName()] = append(writers[d.TableName()], watermark.NewRule(d))
	}
	for _, d := range slices.Concat(census, former) {
		retention[d.TableName()] = max(retention[d.TableName()], cfg.RetentionOf(d.Name))
	}
	now, progress := h.options.Runner.Now(), Progress{Total: int64(len(retention))}
	var errs []error
	for _, table := range slices.Sorted(maps.Keys(retention)) {
		before := now.Add(-*cmp.Or(request.OlderThan, new(retention[table]))).UTC().Truncate(time.Microsecond)
		n, err := r.Purge(ctx, table, writers[table], before)
		if errors.Is(err, storage.ErrUnavailable) || ctx.Err() != nil {
			return nil, err
		}
		purged, errs = append(purged, Purged{Table: table, Before: before, Rows: n}), append(errs, err)
		progress.Done, progress.Rows = progress.Done+1, progress.Rows+n
		ReportProgress(ctx, progress)
	}
	if progress.Rows > 0 {
		errs = append(errs, h.store.Reclaim(ctx))
	}
	return purged, errors.Join(errs...)
}
