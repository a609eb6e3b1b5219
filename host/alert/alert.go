// Package alert judges rules against what the host has stored, and tells the channels.
//
// An [Engine] makes a pass at each interval. A rule runs only for the servers where its collector has a
// new successful run, so a pass with no new data asks nothing of the store. An alert's new state, its
// history and its messages commit together, fenced against other hosts; a courier for each channel
// then empties the outbox. Start at [Engine.Run].
package alert

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/tidemark/tidemark/host/alert/channel"
	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/runner"
	"github.com/tidemark/tidemark/storage"
)

// Host is what an engine needs of its host.
type Host struct {
	Store storage.Store
	Log   hclog.Logger
	Now   func() time.Time
	// Catalog gives the set in force.
	Catalog func() *catalog.Catalog
	// Watches says whether a server is this host's to judge.
	Watches func(server string) bool
	Pulse   func(*runner.Job) runner.Pulse
}

// Engine judges one host's alerts. Its passes must not overlap.
type Engine struct {
	Host
	plan *plan
	// watched is the servers of the last pass, and settled says that their stored alerts have been seen since.
	watched []*server
	settled bool
	// opened is the maintenance windows' mutes, as last stored.
	opened []storage.Mute
	// mail says that the outbox may hold messages which the couriers do not know of.
	mail bool
}

const purgeEvery = time.Hour

// Run makes passes and delivers their messages until ctx ends.
func (e *Engine) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	couriers := map[string]*courier{}
	beats := make(chan struct{}, 1)
	tasks.Go(func() { e.keepBeating(ctx, beats) })
	passes, purged := complaint{log: e.Log, what: "alerts cannot be judged"}, time.Time{}
	for start := time.Now(); sleep(ctx, untilPass(time.Since(start), e.Catalog().Config.Alerts.Interval)); {
		settings := &e.Catalog().Config.Alerts
		if !settings.On() {
			continue
		}
		err := e.Pass(ctx)
		if err == nil && time.Since(purged) > purgeEvery {
			err, purged = e.Store.PurgeAlerts(ctx, e.Now().Add(-settings.Retention)), time.Now()
		}
		if passes.note(ctx, err); err == nil && settings.Heartbeat != nil && e.healthy() {
			nudge(beats)
		}
		for name := range settings.Channels {
			c := couriers[name]
			if c == nil {
				c = &courier{Host: e.Host, channel: name, wake: make(chan struct{}, 1)}
				couriers[name], e.mail = c, true
				tasks.Go(func() { c.run(ctx) })
			}
			if e.mail {
				nudge(c.wake)
			}
		}
		e.mail = false
	}
}

// untilPass puts each pass a little after the runs that start with it, so that it finds them committed.
func untilPass(elapsed, interval time.Duration) time.Duration {
	offset := min(interval/2, 5*time.Second)
	return interval - (elapsed+interval-offset)%interval
}

// healthy reports whether no rule is broken and, if this host has jobs, some of them succeed.
func (e *Engine) healthy() bool {
	hasJobs := false
	for _, b := range e.plan.rules {
		if b.failure != "" {
			return false
		}
	}
	for _, s := range e.watched {
		for _, job := range s.jobs {
			pulse := e.Pulse(job)
			if hasJobs = true; !pulse.Failing && e.Now().Sub(pulse.LastSuccess) < overdue(job.Interval) {
				return true
			}
		}
	}
	return !hasJobs
}

func (e *Engine) keepBeating(ctx context.Context, beats <-chan struct{}) {
	failures := complaint{log: e.Log, what: "the heartbeat cannot be sent"}
	for {
		select {
		case <-ctx.Done():
			return
		case <-beats:
		}
		if address := e.Catalog().Config.Alerts.Heartbeat; address != nil {
			failures.note(ctx, channel.Beat(ctx, address))
		}
	}
}

func nudge(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// complaint logs a failure when it starts, not each time that it recurs.
type complaint struct {
	log     hclog.Logger
	what    string
	failing bool
}

func (c *complaint) note(ctx context.Context, err error) {
	if err != nil && !c.failing && ctx.Err() == nil {
		c.log.Error(c.what, "error", err)
	}
	c.failing = err != nil
}
