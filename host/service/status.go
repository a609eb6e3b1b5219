package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// Status is how collection is going.
type Status struct {
	Store     string `json:"store"`
	StoreSize int64  `json:"store_size_bytes"`
	// Running says that a host answered. Otherwise the streams are as the store last saw them.
	Running bool `json:"running"`
	// Problems are those that belong to no stream: a plugin that did not load or is down, or the store.
	Problems []string       `json:"problems"`
	Streams  []StreamStatus `json:"streams"`
	// Tables are the store's, the largest first.
	Tables []storage.TableSize `json:"tables"`

	storeDown bool
}

// Pending is the status of a stream that has not run yet.
const Pending schemas.Class = "pending"

// StreamStatus is how one stream is doing.
type StreamStatus struct {
	Server      string          `json:"server"`
	Collector   string          `json:"collector"`
	Database    string          `json:"database"`
	Tags        []string        `json:"tags,omitempty"`
	Host        string          `json:"host,omitempty"` // that has its server's lease
	Kind        schemas.Kind    `json:"kind"`
	Status      schemas.Class   `json:"status"`
	Failing     bool            `json:"failing"`
	LastRun     time.Time       `json:"last_run,omitzero"`
	LastSuccess time.Time       `json:"last_success,omitzero"`
	Watermark   string          `json:"watermark"`
	Frame       watermark.Frame `json:"frame"`
	NumericMark string          `json:"numeric_mark"`
	Seal        string          `json:"seal"`
	RowsRead    int64           `json:"rows_read"`
	RowsStored  int64           `json:"rows_stored"`
	RowsWaiting int64           `json:"rows_waiting"`
	RowsDropped int64           `json:"rows_dropped"`
	Message     string          `json:"message"`
	// Report is of the last committed run. Only Explain gives it.
	Report *runner.Report `json:"report,omitempty"`

	report string
}

// Failing reports whether anything needs attention.
func (s *Status) Failing() bool {
	return len(s.Problems) > 0 || slices.ContainsFunc(s.Streams, func(stream StreamStatus) bool { return stream.Failing })
}

// Status is [Host.Streams] with their hosts, and the sizes of the store and its tables.
func (h *Host) Status(ctx context.Context, _ struct{}) (Status, error) {
	status, err := h.Streams(ctx)
	if err != nil || status.storeDown {
		return status, err
	}
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	holders, err := h.Holders(ctx)
	for i, stream := range status.Streams {
		status.Streams[i].Host = holders[stream.Server]
	}
	if err == nil {
		status.Tables, err = h.store.Sizes(ctx)
	}
	if err == nil {
		status.StoreSize, err = h.store.Size(ctx)
	}
	if err != nil { // as while a table is being altered, which is no failure of collection
		h.Log.Warn("the store's tables could not be measured", "error", err)
	}
	slices.SortStableFunc(status.Tables, func(a, b storage.TableSize) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return status, nil
}

// storePatience is how long a status waits for a store that hangs.
const storePatience = 5 * time.Second

// Streams lists the streams of the configured jobs. While the store is down, a serving host answers from memory.
func (h *Host) Streams(ctx context.Context) (Status, error) {
	h.mu.Lock()
	serving, r := h.serving, h.runner
	h.mu.Unlock()
	// A command opens the store while its plugins start, which takes about as long.
	var stored map[[2]string][]storage.Status
	var reading errgroup.Group
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reading.Go(func() (err error) { stored, err = h.storedStatus(ctx, serving); return err })
	c, err := h.Catalog(ctx)
	if err != nil {
		cancel()
		_ = reading.Wait()
		return Status{}, err
	}
	status := Status{Store: StoreName(c.Config), Running: serving, Problems: []string{}, Streams: []StreamStatus{}, Tables: []storage.TableSize{}}
	for _, fault := range c.Broken {
		status.Problems = append(status.Problems, fault.Error())
	}
	status.Problems = append(status.Problems, c.Down()...)
	if err = reading.Wait(); err != nil && !serving {
		return Status{}, err
	} else if err != nil {
		status.Problems = append(status.Problems, err.Error())
	}
	status.storeDown = err != nil
	latest := map[[2]string][]runner.Result{}
	if r != nil {
		for _, result := range r.Latest() {
			key := [2]string{result.Server, result.Collector}
			latest[key] = append(latest[key], result)
		}
	}
	tags := map[string][]string{}
	for _, server := range c.Config.Servers {
		tags[server.Name] = server.Tags
	}
	for _, job := range c.Jobs {
		key := [2]string{job.Server, job.Name}
		status.Streams = append(status.Streams, streamsOf(job, tags[job.Server], stored[key], latest[key])...)
	}
	return status, nil
}

func (h *Host) storedStatus(ctx context.Context, impatient bool) (byJob map[[2]string][]storage.Status, err error) {
	if impatient {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, storePatience, fmt.Errorf("%w: it did not answer", storage.ErrUnavailable))
		defer cancel()
	}
	store, err := h.open(ctx, false)
	if err != nil {
		return nil, err
	}
	ids, err := store.Servers(ctx)
	if err != nil {
		return nil, err
	}
	statuses, err := store.Statuses(ctx)
	if err != nil {
		return nil, err
	}
	names := map[int64]string{}
	for name, id := range ids {
		names[id] = name
	}
	byJob = map[[2]string][]storage.Status{}
	for _, s := range statuses {
		key := [2]string{names[s.Server], s.Collector}
		byJob[key] = append(byJob[key], s)
	}
	return byJob, nil
}

// streamsOf lays what the runner knows, and the store could not be told, over what the store holds.
func streamsOf(job *runner.Job, tags []string, stored []storage.Status, latest []runner.Result) (streams []StreamStatus) {
	blank := StreamStatus{Server: job.Server, Collector: job.Name, Tags: tags, Kind: job.Kind, Status: Pending}
	byDatabase := map[string]StreamStatus{"": blank}
	for _, s := range stored {
		stream, p, last := blank, s.Position, s.Last
		stream.Status, stream.Failing, stream.Message, stream.report = cmp.Or(last.Status, Pending), last.Failed, last.Message, last.Report
		stream.LastRun, stream.LastSuccess = last.At, s.LastSuccess
		stream.RowsRead, stream.RowsStored, stream.RowsDropped = last.RowsRead, last.RowsStored, last.RowsDropped
		stream.Frame = job.FrameOf(p)
		stream.Watermark, stream.NumericMark, stream.Seal = stream.Frame.Format(p.Mark), watermark.NoFrame.Format(p.Number), job.ColumnFrame.Format(p.Seal)
		byDatabase[s.Database] = stream
	}
	for _, result := range latest {
		stream, known := byDatabase[result.Database]
		if !known {
			stream = blank
		}
		if !result.Recorded || stream.Status == Pending {
			stream.Status, stream.Failing, stream.Message, stream.LastRun = result.Status, result.Failed, result.Message, result.At
			stream.RowsRead, stream.RowsStored = result.RowsRead, result.RowsStored
		}
		if !result.Recorded || stored == nil { // a store that hangs has not failed the run yet
			stream.RowsWaiting = result.RowsWaiting
		}
		if stream.LastSuccess.IsZero() {
			stream.LastSuccess = result.LastSuccess
		}
		stream.RowsDropped += result.RowsDropped
		byDatabase[result.Database] = stream
	}
	if whole := byDatabase[""]; len(byDatabase) > 1 && !whole.Failing && whole.Status != schemas.OK { // it fans out
		delete(byDatabase, "")
	}
	for _, database := range slices.Sorted(maps.Keys(byDatabase)) {
		stream := byDatabase[database]
		stream.Database = database
		streams = append(streams, stream)
	}
	return streams
}

// StreamRequest names a collector on a server and, where it fans out, perhaps one database.
type StreamRequest struct{ Server, Collector, Database string }

// Explain says why the last run of each of a job's streams kept or dropped its rows.
func (h *Host) Explain(ctx context.Context, request StreamRequest) ([]StreamStatus, error) {
	c, err := h.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	streams, err := h.streams(ctx, c, request)
	for i := range streams {
		if s := &streams[i]; s.report != "" {
			err = errors.Join(err, json.Unmarshal([]byte(s.report), &s.Report))
		}
	}
	return streams, err
}

func (h *Host) streams(ctx context.Context, c *catalog.Catalog, request StreamRequest) ([]StreamStatus, error) {
	if _, err := c.Find(request.Server, request.Collector); err != nil {
		return nil, err
	}
	status, err := h.Streams(ctx)
	if err != nil {
		return nil, err
	}
	streams := slices.DeleteFunc(status.Streams, func(s StreamStatus) bool { return s.Server != request.Server || s.Collector != request.Collector })
	if len(streams) == 0 {
		return nil, fmt.Errorf("collector %q does not run on server %q; enable it there in the config", request.Collector, request.Server)
	}
	if request.Database == "" {
		return streams, nil
	}
	if i := slices.IndexFunc(streams, func(s StreamStatus) bool { return s.Database == request.Database }); i >= 0 {
		return streams[i : i+1], nil
	}
	return nil, fmt.Errorf("collector %q has no stream for database %q; %s", request.Collector, request.Database, schemas.Suggest(request.Database, databasesOf(streams)))
}

func databasesOf(streams []StreamStatus) (names []string) {
	for _, s := range streams {
		if s.Database != "" {
			names = append(names, s.Database)
		}
	}
	return names
}
