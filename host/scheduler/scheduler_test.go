package scheduler_test

import (
	"cmp"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidemark/tidemark/host/scheduler"
)

// task takes a while, and asks for a retry in its first runs.
type task struct {
	interval, delay, takes time.Duration
	from, until            time.Duration // when it is started and stopped, if not with the rest
	retries                int
	want                   []float64 // the seconds at which it starts
}

func TestStartTimes(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		until time.Duration
		tasks []task
	}{
		"at once and then together": {7 * s, []task{{interval: 2 * s, want: []float64{0, 2, 4, 6}}, {interval: 3 * s, want: []float64{0, 3, 6}}}},
		"on tenths of a second":     {3 * s, []task{{interval: 750 * time.Millisecond, want: []float64{0, 0.8, 1.5, 2.3}}}},
		"at most once a tick":       {s / 4, []task{{interval: time.Millisecond, want: []float64{0, 0.1, 0.2}}, {want: []float64{0, 0.1, 0.2}}}},
		"a day apart":               {49 * time.Hour, []task{{interval: 24 * time.Hour, want: []float64{0, 86400, 172800}}}},
		"a slow task delays none":   {4 * s, []task{{interval: 2 * s, takes: time.Hour, want: []float64{0, 2}}, {interval: s, want: []float64{0, 1, 2, 3}}}},
		"no drift":                  {31 * s, []task{{interval: 10 * s, takes: 3300 * time.Millisecond, want: []float64{0, 10, 20, 30}}}},
		"retries until it works":    {601 * s, []task{{interval: 300 * s, retries: 2, want: []float64{0, 30, 60, 300, 600}}}},
		"a retry counts from the end": {100 * s, []task{
			{interval: time.Hour, takes: 10500 * time.Millisecond, retries: 1, want: []float64{0, 40}}}},
		"no retry where the next run is sooner": {41 * s, []task{{interval: 20 * s, retries: 9, want: []float64{0, 20, 40}}}},
		"a run that is due replaces a retry":    {81 * s, []task{{interval: 40 * s, retries: 2, want: []float64{0, 30, 40, 80}}}},
		"a latecomer joins the tick and moves no other": {9 * s, []task{
			{interval: 2 * s, want: []float64{0, 2, 4, 6, 8}}, {interval: 2 * s, from: 3 * s, until: 7 * s, want: []float64{3, 4, 6}}}},
		"an interval that comes back": {9 * s, []task{
			{interval: 2 * s, until: 3 * s, want: []float64{0, 2}}, {interval: 2 * s, from: 5 * s, want: []float64{5, 6, 8}}}},
		"a delay moves every run": {130 * s, []task{
			{interval: time.Minute, delay: 5 * s, want: []float64{5, 65, 125}}, {interval: time.Hour, delay: 5 * s, want: []float64{5}},
			{interval: 50 * s, delay: 70 * s, want: []float64{20, 70, 120}}}},
		"no retry once stopped": {99 * s, []task{{interval: time.Hour, takes: 2 * s, until: s, retries: 1, want: []float64{0}}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var mu sync.Mutex
				start, got := time.Now(), make([][]float64, len(c.tasks))
				var schedule scheduler.Schedule
				var lives sync.WaitGroup
				for i, task := range c.tasks {
					lives.Go(func() {
						time.Sleep(task.from)
						started := schedule.Start(task.interval, task.delay, func() bool {
							defer time.Sleep(task.takes)
							mu.Lock()
							defer mu.Unlock()
							got[i] = append(got[i], time.Since(start).Seconds())
							return len(got[i]) <= task.retries
						})
						time.Sleep(cmp.Or(task.until, c.until) - task.from - time.Millisecond)
						started.Stop()
						started.Wait()
					})
				}
				lives.Wait()
				time.Sleep(time.Hour)
				for i, task := range c.tasks {
					if !slices.Equal(got[i], task.want) {
						t.Errorf("task %d started at %v, want %v", i, got[i], task.want)
					}
				}
			})
		})
	}
}

func TestWaitOutlastsTheCallsUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		task := new(scheduler.Schedule).Start(time.Hour, 0, func() bool { time.Sleep(time.Minute); return false })
		task.Stop()
		if task.Wait(); time.Since(start) != time.Minute {
			t.Errorf("Wait returned after %s", time.Since(start))
		}
	})
}
