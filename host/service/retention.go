package service

import (
	"context"
	"slices"
	"time"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/host/scheduler"
	"github.com/tidemark/tidemark/storage"
)

// One pass in this many looks for unused texts: daily, at the usual interval.
const passesPerTextPurge = 24

// keepPurging makes a pass at once, and then at intervals, after a reload, and when this host takes over a server.
func (h *Host) keepPurging(ctx context.Context) {
	var (
		last    *catalog.Catalog
		watched map[string]bool
		due     time.Time
	)
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for passes := 0; ctx.Err() == nil; {
		c, _ := h.Catalog(ctx) // a serving host has one
		gained, now := false, map[string]bool{}
		for _, server := range c.Config.Servers {
			now[server.Name] = h.Watches(server.Name)
			gained = gained || now[server.Name] && !watched[server.Name]
		}
		if watched = now; gained || c != last || !time.Now().Before(due) {
			wait := untilNextPass(c, h.options.Runner.Now())
			if last, due = c, time.Now().Add(wait); h.purgeOwn(ctx, gained || passes%passesPerTextPurge == 0) {
				passes++
			} else {
				due = time.Now().Add(min(wait, scheduler.Retry))
			}
		}
		select {
		case <-ctx.Done():
		case <-tick.C:
		}
	}
}

// purgeOwn makes a pass over this host's servers, and those that have left the config. It reports whether nothing is left to do.
func (h *Host) purgeOwn(ctx context.Context, texts bool) (complete bool) {
	holders, err := h.Holders(ctx)
	configured := map[string]bool{}
	for _, name := range h.Config().ServerNames() {
		configured[name] = true
	}
	p := &pass{Host: h, texts: texts, only: func(server string) bool { return h.Watches(server) || !configured[server] && holders[server] == "" }}
	if err == nil {
		err = p.run(ctx)
	}
	if err != nil && ctx.Err() == nil {
		h.Log.Error("purge failed", "error", err)
	} else if p.progress.Rows > 0 {
		h.Log.Debug("purged", "rows", p.progress.Rows)
	}
	return err == nil && !slices.ContainsFunc(p.purged, func(result Purged) bool { return len(result.Busy) > 0 })
}

// untilNextPass is the time until another hour can be rolled up, or less where rows would outstay their retention by half.
func untilNextPass(c *catalog.Catalog, now time.Time) time.Duration {
	shortest := c.Config.RetentionOfLog()
	for _, d := range c.Collectors {
		shortest = min(shortest, c.Config.RetentionOf(d))
	}
	rolledUntil := now.Add(-storage.RollupDelay).Truncate(time.Hour)
	return min(shortest/2, rolledUntil.Add(time.Hour+storage.RollupDelay).Sub(now))
}
