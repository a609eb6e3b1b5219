package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/storage"
)

// CollectRequest selects the jobs to run once. An empty list selects all.
type CollectRequest struct {
	Servers, Collectors []string
	// DryRun writes nothing, and shows up to Limit rows of each verdict in each stream, or all for 0.
	DryRun bool
	Limit  int
}

// Collected is the outcome of running jobs once.
type Collected struct {
	Runs   []CollectedRun
	Broken schemas.Faults
}

// CollectedRun is one run, and in a dry run its rows.
type CollectedRun struct {
	runner.Result
	*Preview
}

// Collect runs jobs once and waits for them all.
func (h *Host) Collect(ctx context.Context, request CollectRequest) (Collected, error) {
	if request.DryRun {
		return h.dryRun(ctx, request)
	}
	h.work.RLock()
	defer h.work.RUnlock()
	c, err := h.Catalog(ctx)
	if err != nil {
		return Collected{}, err
	}
	jobs, err := request.jobs(c)
	if err != nil {
		return Collected{}, err
	}
	_, r, err := h.ready(ctx)
	if err != nil {
		return Collected{}, err
	}
	return Collected{Runs: runOnce(ctx, r, jobs), Broken: c.Broken}, context.Cause(ctx)
}

func (request CollectRequest) jobs(c *catalog.Catalog) ([]*runner.Job, error) {
	for _, name := range request.Servers {
		if err := c.Config.HasServer(name); err != nil {
			return nil, err
		}
	}
	selects := func(names []string, name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	jobs := slices.DeleteFunc(slices.Clone(c.Jobs), func(job *runner.Job) bool {
		return !selects(request.Servers, job.Server) || !selects(request.Collectors, job.Name)
	})
	for _, name := range request.Collectors {
		d, err := c.Collector(name)
		if err != nil {
			return nil, errors.Join(err, c.Broken.Err())
		}
		if !slices.ContainsFunc(jobs, func(job *runner.Job) bool { return job.Name == name }) {
			return nil, fmt.Errorf("collector %q runs on no such server; enable it, and give it a server of engine %s that lists it or lists no collectors", name, d.Engine)
		}
	}
	return jobs, nil
}

func runOnce(ctx context.Context, r *runner.Runner, jobs []*runner.Job) (runs []CollectedRun) {
	asked, rowsBefore := time.Now(), r.Received()
	results := make([][]runner.Result, len(jobs))
	var finished atomic.Int64
	var group errgroup.Group
	group.SetLimit(2 * runsPerSecond) // each holds memory while it waits for its server
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i, job := range jobs {
			group.Go(func() error {
				results[i] = r.RunNow(ctx, job, asked)
				finished.Add(1)
				return nil
			})
		}
		_ = group.Wait() // results has the errors
	}()
	for ticker := time.Tick(200 * time.Millisecond); ; {
		select {
		case <-ticker:
			ReportProgress(ctx, Progress{Done: finished.Load(), Total: int64(len(jobs)), Rows: r.Received() - rowsBefore})
		case <-done:
			for _, result := range slices.Concat(results...) {
				runs = append(runs, CollectedRun{Result: result})
			}
			return runs
		}
	}
}

// dryRun takes the collectors as they are on disk, so that an edit can be tried before a reload.
func (h *Host) dryRun(ctx context.Context, request CollectRequest) (Collected, error) {
	c, err := h.loadAgain(ctx)
	if err != nil {
		return Collected{}, err
	}
	defer c.Close()
	jobs, err := request.jobs(c)
	if err != nil {
		return Collected{}, err
	}
	store, err := h.open(ctx, false)
	if errors.Is(err, storage.ErrEmpty) {
		if store, err = h.options.OpenDuckDB(ctx, ""); err == nil {
			defer store.Close()
		}
	}
	if err == nil {
		store, err = store.Rehearse(ctx, c.Collectors)
	}
	if err != nil {
		return Collected{}, err
	}
	previews, options := newPreviews(request.Limit), h.options.Runner
	options.Preview = previews.add
	r := runner.New(store, options)
	defer r.Close()
	if err := r.Refresh(ctx); err != nil {
		return Collected{}, err
	}
	runs := runOnce(ctx, r, jobs)
	for i := range runs {
		if run := &runs[i]; !run.Failed {
			run.Preview = previews.of(run.Server, run.Collector, run.Database)
		}
	}
	return Collected{Runs: runs, Broken: c.Broken}, context.Cause(ctx)
}
