// Package runner makes runs. It reads a stream's checkpoint, asks the plugin, applies
// the watermark rules, and commits rows, checkpoint and log line together.
//
// Start at [Runner.Run]. Imports, purges and rewinds are here too, since they move checkpoints.
package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/schemas/watermark"
	"github.com/tidemark/tidemark/storage"
)

// Source is a server as one plugin sees it.
type Source interface {
	// Survey is an answer to a probe that is good for a collector and no older than notBefore.
	Survey(ctx context.Context, collector string, notBefore time.Time) (*protocol.ProbeResponse, error)
	// Collect makes one run. It returns a trailer only if the run may commit.
	// OnBatch keeps the memory that it is given. It calls onTurn when the run has stopped waiting for its server and its plugin.
	Collect(ctx context.Context, request *protocol.CollectRequest, onTurn func(), onBatch func([]byte) error) (*protocol.Trailer, error)
}

// Job is one collector on one server. Its declaration has an interval and a timeout.
type Job struct {
	Server string
	*watermark.Rule
	Source Source
}

// Options are a runner's settings. All may be left out.
type Options struct {
	// Now is the host's clock.
	Now func() time.Time
	Log hclog.Logger
	// BufferSize is the most bytes of rows that wait for the store to come back.
	BufferSize int64
	// SmallRun is the most bytes of a run that shares a commit. A larger one streams into a transaction of its own.
	SmallRun int
	// Preview, if set, is shown every batch once its verdicts are final.
	Preview func(job *Job, database string, batch watermark.Sifted)
}

// Runner makes the runs of one store. It is safe for concurrent use.
type Runner struct {
	store    storage.Store
	options  Options
	group    *committer
	large    chan struct{} // a slot for each run with a transaction of its own
	received atomic.Int64
	outage   outage
	counts   counts

	mu       sync.Mutex
	servers  map[string]int64
	streams  map[streamKey]*stream
	siblings map[streamKey][]*stream // by server and collector
}

// maxLargeRuns leaves the store connections for everything else.
const maxLargeRuns = 8

// New makes a runner. Call [Runner.Refresh] before its first run.
func New(store storage.Store, options Options) *Runner {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Log == nil {
		options.Log = hclog.NewNullLogger()
	}
	if options.BufferSize == 0 {
		options.BufferSize = DefaultBufferSize
	}
	if options.SmallRun == 0 {
		options.SmallRun = defaultSmallRun
	}
	r := &Runner{store: store, options: options, large: make(chan struct{}, maxLargeRuns), streams: map[streamKey]*stream{}, siblings: map[streamKey][]*stream{}}
	r.group = newCommitter(store, &r.counts)
	return r
}

// Refresh takes up the servers that the store has been prepared for.
func (r *Runner) Refresh(ctx context.Context) error {
	servers, err := r.store.Servers(ctx)
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.servers = servers
	}
	return err
}

// Close ends the shared commits. Every call must have returned.
func (r *Runner) Close() {
	r.group.close()
	for key, s := range r.streams {
		r.dropStream(key.server, s)
	}
}

// Received counts the rows that all runs have had from their sources.
func (r *Runner) Received() int64 { return r.received.Load() }

// now is floored, since stores keep microseconds.
func (r *Runner) now() time.Time { return r.options.Now().Truncate(time.Microsecond) }

// call is one call of [Runner.Run] or [Runner.RunNow].
type call struct {
	*Runner
	*Job
	// asked is when a user asked for the run. It is zero for a scheduled one.
	asked time.Time
}

func (c *call) scheduled() bool { return c.asked.IsZero() }

// Run makes a scheduled run of each of a job's streams, but for those whose last run has not ended.
// While the store is down it holds snapshot and counter rows, and may not return until it is back.
func (r *Runner) Run(ctx context.Context, job *Job) []Result {
	return (&call{Runner: r, Job: job}).run(ctx)
}

// RunNow makes the runs that a user asked for at a time. It waits for any under way, and tries a server that is down.
func (r *Runner) RunNow(ctx context.Context, job *Job, asked time.Time) []Result {
	return (&call{Runner: r, Job: job, asked: asked}).run(ctx)
}

func (c *call) run(ctx context.Context) []Result {
	whole := c.stream(c.Server, c.Name, "")
	if !c.claim(ctx, whole) {
		return nil
	}
	began := c.begin(whole)
	survey, err := c.Source.Survey(ctx, c.Name, c.asked)
	plan := survey.GetPlans()[c.Name]
	if err == nil {
		err = plan.GetError().Err()
	}
	if err == nil && plan.GetFansOut() && c.PerDatabase != "" {
		return c.fanOut(ctx, whole, plan.Databases)
	}
	if err == nil {
		_, err = c.load(ctx, []*stream{whole})
	}
	if err != nil {
		defer whole.release()
		return []Result{began.fail(ctx, err)}
	}
	return []Result{c.runStream(ctx, whole)}
}

// fanOut runs each database as a stream of its own. It holds the server's stream only while it starts them.
func (c *call) fanOut(ctx context.Context, whole *stream, databases []string) []Result {
	databases = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(databases))), func(name string) bool { return name == "" })
	var streams []*stream
	for _, database := range databases {
		if s := c.stream(c.Server, c.Name, protocol.ValidText(database)); c.claim(ctx, s) {
			streams = append(streams, s)
		}
	}
	began := c.begin(whole)
	failing, err := c.load(ctx, streams)
	if err != nil {
		defer whole.release()
		for _, s := range streams {
			s.release()
		}
		return []Result{began.fail(ctx, err)}
	}
	results := make([]Result, len(streams))
	var group sync.WaitGroup
	for i, s := range streams {
		group.Go(func() { results[i] = c.runStream(ctx, s) })
	}
	c.retire(ctx, databases, failing)
	if len(databases) == 0 {
		results = append(results, began.fail(ctx, schemas.Errorf(schemas.NotApplicable, "it applies to no database")))
	}
	whole.release()
	group.Wait()
	return results
}

// retire ends the failure of streams that no longer run: a dropped database, or the server's own once it answers again.
func (c *call) retire(ctx context.Context, databases, failing []string) {
	for _, s := range c.streamsOf(c.Server, c.Name) {
		if s.latest().Failed {
			failing = append(failing, s.Database)
		}
	}
	for _, database := range slices.Compact(slices.Sorted(slices.Values(failing))) {
		if _, runs := slices.BinarySearch(databases, database); !runs {
			reason := "the database is gone, or the collector no longer applies to it"
			if database == "" {
				reason = "it runs for each database"
			}
			c.begin(c.stream(c.Server, c.Name, database)).fail(ctx, schemas.Errorf(schemas.NotApplicable, "%s", reason))
		}
	}
	for _, s := range c.streamsOf(c.Server, c.Name) { // or a server that churns through databases would fill memory
		if _, runs := slices.BinarySearch(databases, s.Database); !runs && s.Database != "" && s.idle() {
			c.dropStream(c.Server, s)
		}
	}
}

// A stale checkpoint is no fault of the collector's. A rewind and then a `collect` beside the host make two in a row.
const staleRetries = 4

// runStream makes the run of a claimed and loaded stream, and releases it.
func (c *call) runStream(ctx context.Context, s *stream) Result {
	if !c.Kind.Watermarked() {
		result := c.runLevels(ctx, s)
		for try := 0; try < staleRetries && result.superseded && c.claim(ctx, s); try++ {
			result = c.runLevels(ctx, s)
		}
		return result
	}
	defer s.release()
	a := c.begin(s)
	result, err := a.runMarked(ctx)
	for try := 0; try < staleRetries && errors.Is(err, storage.ErrStale); try++ {
		s.forget()
		a = c.begin(s)
		if _, err = c.load(ctx, []*stream{s}); err == nil {
			result, err = a.runMarked(ctx)
		}
	}
	if err != nil {
		return a.fail(ctx, err)
	}
	return result
}
