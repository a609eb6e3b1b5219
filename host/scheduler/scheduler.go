// Package scheduler counts every interval from one start, so that runs fall together and share a commit.
// It counts monotonic time: a step of the wall clock moves no run.
package scheduler

import (
	"context"
	"sync"
	"time"
)

const (
	tick = 100 * time.Millisecond
	// Retry is how soon a task that asks for it runs again, if its interval is longer.
	Retry = 30 * time.Second
)

// Task is work to repeat. Each call of Run has a goroutine of its own, so no task delays another.
type Task struct {
	Interval time.Duration
	// Run reports whether to try again early, as when its server was down.
	Run func() (retry bool)
}

// Run starts every task at once and then at its interval until ctx ends. Then it waits for the calls under way.
func Run(ctx context.Context, tasks []Task) {
	var calls sync.WaitGroup
	defer calls.Wait()
	start := time.Now()
	due := make([]time.Duration, len(tasks))
	retryAt := make([]time.Duration, len(tasks)) // 0 for none
	retries := make(chan int)
	timer := time.NewTimer(0)
	defer timer.Stop()
	var wake time.Duration
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			return
		case i := <-retries:
			retryAt[i] = time.Since(start).Truncate(time.Second) + Retry
			wake = min(wake, retryAt[i])
		case <-timer.C:
			now := time.Since(start).Truncate(tick)
			wake = now + time.Hour
			for i, task := range tasks {
				if due[i] <= now || retryAt[i] != 0 && retryAt[i] <= now {
					interval := max(task.Interval, tick)
					// Runs that were missed, as while the machine slept, are not made up.
					due[i], retryAt[i] = now.Truncate(interval)+interval, 0
					calls.Go(func() {
						if task.Run() && task.Interval > Retry {
							select {
							case retries <- i:
							case <-ctx.Done():
							}
						}
					})
				}
				if wake = min(wake, due[i]); retryAt[i] != 0 {
					wake = min(wake, retryAt[i])
				}
			}
		}
		timer.Reset((wake + tick - 1).Truncate(tick) - time.Since(start))
	}
}
