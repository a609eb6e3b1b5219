package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/host/scheduler"
	"github.com/tidemark/tidemark/host/supervisor"
	"github.com/tidemark/tidemark/schemas"
)

// grace is how long a run under way has to commit when its job ends.
const grace = 3 * time.Second

var errJobEnded = errors.New("the host has stopped running this collector here")

// roster runs the config's jobs on the servers that the host holds. A job that stays is not touched when either changes.
type roster struct {
	runner   *runner.Runner
	schedule scheduler.Schedule

	mu      sync.Mutex
	jobs    []*runner.Job
	holds   func(server string) bool
	running map[*runner.Job]duty
	stopped bool
}

// duty is a job on the schedule.
type duty struct {
	*scheduler.Task
	cancel context.CancelCauseFunc
}

func newRoster(r *runner.Runner, jobs []*runner.Job) *roster {
	return &roster{runner: r, jobs: jobs, holds: func(string) bool { return false }, running: map[*runner.Job]duty{}}
}

// offer changes the jobs. It returns when those that have gone have ended.
func (r *roster) offer(jobs []*runner.Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.jobs = jobs
	r.settle(grace)
}

// hold changes the servers. It returns when the runs on those that have gone have ended, for which they have a while.
func (r *roster) hold(holds func(server string) bool, patience time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holds = holds
	r.settle(patience)
}

// stop ends every job. It leaves their streams and connections to the host, which is about to close.
func (r *roster) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	r.end(slices.Collect(maps.Keys(r.running)), grace)
}

func (r *roster) settle(patience time.Duration) {
	if r.stopped {
		return
	}
	wanted, gone := make(map[*runner.Job]bool, len(r.jobs)), []*runner.Job{}
	for _, job := range r.jobs {
		wanted[job] = r.holds(job.Server)
	}
	changing := map[string]bool{}
	for job := range r.running {
		if !wanted[job] {
			gone, changing[job.Server] = append(gone, job), true
		}
	}
	// A job that replaces another has the same streams and the same handle in its plugin, so it waits for it.
	r.start(func(job *runner.Job) bool { return wanted[job] && !changing[job.Server] })
	if len(gone) > 0 {
		r.end(gone, patience)
		r.free(gone, wanted)
		r.start(func(job *runner.Job) bool { return wanted[job] })
	}
}

// A large fleet is spread over the seconds, to bound the runs that fall due together, and so their memory.
// A second has a few collectors on a block of servers: each table in a commit costs a statement, and each server a first login.
const runsPerSecond, serversPerBlock = 800, 200

func (r *roster) start(selects func(*runner.Job) bool) {
	var jobs []*runner.Job
	blocks := map[string]int{}
	for _, job := range r.jobs {
		if _, runs := r.running[job]; runs || !selects(job) {
			continue
		}
		if _, seen := blocks[job.Server]; !seen {
			blocks[job.Server] = len(blocks) / serversPerBlock
		}
		jobs = append(jobs, job)
	}
	slices.SortStableFunc(jobs, func(a, b *runner.Job) int {
		return cmp.Or(cmp.Compare(blocks[a.Server], blocks[b.Server]), cmp.Compare(a.Name, b.Name))
	})
	for i, job := range jobs {
		ctx, cancel := context.WithCancelCause(context.Background())
		run := func() bool { return slices.ContainsFunc(r.runner.Run(ctx, job), worthRetrying) }
		r.running[job] = duty{r.schedule.Start(job.Interval, time.Duration(i/runsPerSecond)*time.Second, run), cancel}
	}
}

func worthRetrying(result runner.Result) bool {
	return result.Database == "" && result.RowsRead == 0 && (result.Status == schemas.Unreachable || result.Status == schemas.Internal)
}

func (r *roster) end(jobs []*runner.Job, patience time.Duration) {
	duties := make([]duty, len(jobs))
	for i, job := range jobs {
		duties[i] = r.running[job]
		duties[i].Stop()
		delete(r.running, job)
	}
	cancel := func() {
		for _, d := range duties {
			d.cancel(errJobEnded)
		}
	}
	defer cancel()
	defer time.AfterFunc(patience, cancel).Stop()
	for _, d := range duties {
		d.Wait()
	}
}

// free forgets the streams and releases the sources of jobs that have ended, unless a job that is wanted has them too.
func (r *roster) free(gone []*runner.Job, wanted map[*runner.Job]bool) {
	streams, sources := map[[2]string]bool{}, map[runner.Source]bool{}
	for _, job := range gone {
		streams[[2]string{job.Server, job.Name}], sources[job.Source] = true, true
	}
	for job, stays := range wanted {
		if stays {
			delete(streams, [2]string{job.Server, job.Name})
			delete(sources, job.Source)
		}
	}
	for stream := range streams {
		r.runner.Forget(stream[0], stream[1])
	}
	var releases sync.WaitGroup
	for source := range sources {
		releases.Go(source.(*supervisor.Source).Release) // as the catalog made it
	}
	releases.Wait()
}
