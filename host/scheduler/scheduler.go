// Package scheduler counts every interval from one start, so that runs fall together and share a commit.
// It counts monotonic time: a step of the wall clock moves no run.
package scheduler

import (
	"slices"
	"sync"
	"time"
)

const (
	tick = 100 * time.Millisecond
	// Retry is how soon a task that asks for it runs again, if its interval is longer.
	Retry = 30 * time.Second
)

// Schedule repeats tasks, which come and go without moving each other's runs. The zero value is ready.
type Schedule struct {
	mu     sync.Mutex
	start  time.Time
	groups map[beat]*group
}

// beat is an interval, and how far into it a group is due.
type beat struct{ interval, phase time.Duration }

// group is the tasks that have one beat. A tick costs nothing for the tasks that are not due.
type group struct {
	tasks []*Task
	live  int
	timer *time.Timer
}

// Task is work that repeats. Each call has a goroutine of its own, so no task delays another.
type Task struct {
	schedule *Schedule
	beat
	run   func() (retry bool)
	calls sync.WaitGroup

	// The schedule's mutex guards these.
	stopped bool
	retry   *time.Timer
}

// Start calls run after a delay, or at once, and then at an interval. Tasks without a delay fall due together.
// Run reports whether to try again early, as when its server was down.
func (s *Schedule) Start(interval, delay time.Duration, run func() (retry bool)) *Task {
	t := &Task{schedule: s, beat: beat{interval: max(interval, tick)}, run: run}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.groups == nil {
		s.start, s.groups = time.Now(), map[beat]*group{}
	}
	if delay > 0 {
		t.phase = (time.Since(s.start).Truncate(time.Second) + delay) % t.interval
	}
	g := s.groups[t.beat]
	if g == nil {
		g = &group{}
		g.timer, s.groups[t.beat] = time.AfterFunc(s.untilDue(t.beat), func() { s.fire(g, t.beat) }), g
	}
	if g.tasks, g.live = append(g.tasks, t), g.live+1; delay == 0 {
		t.call()
	}
	return t
}

// untilDue makes up no run that was missed, as while the machine slept.
func (s *Schedule) untilDue(b beat) time.Duration {
	now := time.Since(s.start)
	due := (now.Truncate(tick) + b.interval - b.phase).Truncate(b.interval) + b.phase
	return (due + tick - 1).Truncate(tick) - now
}

func (s *Schedule) fire(g *group, b beat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g.live == 0 {
		return
	}
	g.timer.Reset(s.untilDue(b))
	for _, t := range g.tasks {
		t.call()
	}
}

// call needs the schedule's mutex.
func (t *Task) call() {
	if t.stopped {
		return
	}
	t.cancelRetry()
	run := t.run
	t.calls.Go(func() {
		if run() && t.interval > Retry {
			t.planRetry()
		}
	})
}

func (t *Task) planRetry() {
	s := t.schedule
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.cancelRetry(); t.stopped {
		return
	}
	var retry *time.Timer
	retry = time.AfterFunc(Retry-time.Since(s.start)%time.Second, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if t.retry == retry { // and not replaced by a run that fell due
			t.call()
		}
	})
	t.retry = retry
}

func (t *Task) cancelRetry() {
	if t.retry != nil {
		t.retry.Stop()
		t.retry = nil
	}
}

// Stop has no further call start. Call it once.
func (t *Task) Stop() {
	s := t.schedule
	s.mu.Lock()
	defer s.mu.Unlock()
	t.stopped = true
	t.cancelRetry()
	g := s.groups[t.beat]
	switch g.live--; {
	case g.live == 0:
		g.timer.Stop()
		delete(s.groups, t.beat)
	case g.live < len(g.tasks)/2:
		g.tasks = slices.DeleteFunc(g.tasks, func(t *Task) bool { return t.stopped })
	}
	t.run = nil // the group may list the task for a while yet
}

// Wait returns when the calls of a stopped task have.
func (t *Task) Wait() { t.calls.Wait() }
