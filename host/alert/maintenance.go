package alert

import (
	"context"
	"maps"
	"slices"

	"github.com/tidemark/tidemark/storage"
)

// openWindows lists a mute for each watched server, rule and subject of the maintenance windows that are open.
func (p *pass) openWindows() (mutes []storage.Mute) {
	windows := p.plan.config.Alerts.Maintenance
	for _, name := range slices.Sorted(maps.Keys(windows)) {
		window := windows[name]
		from, to := window.Next(p.now)
		for _, s := range p.watched {
			if from.After(p.now) || !window.Has(s.Server) {
				continue
			}
			for _, rule := range orAll(window.Rules) {
				for _, subject := range orAll(window.Subjects) {
					mutes = append(mutes, storage.Mute{
						Server: s.Name, Rule: rule, Subject: subject, CreatedAt: from.UTC(), ExpiresAt: to.UTC(), Reason: "maintenance window " + name, Maintenance: name,
					})
				}
			}
		}
	}
	return mutes
}

func orAll(names []string) []string {
	if len(names) == 0 {
		return []string{""}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// readMutes first makes the store's mutes agree with the open windows, so that whatever shows mutes shows those too.
func (p *pass) readMutes(ctx context.Context) error {
	stored, err := p.Store.MutesAt(ctx, p.now)
	if err != nil {
		return err
	}
	missing := map[storage.Mute]bool{}
	for _, m := range p.windows {
		missing[m] = true
	}
	var closed []storage.Mute
	for _, m := range stored {
		switch {
		case m.Maintenance == "":
			p.mutes = append(p.mutes, m)
		case missing[m]:
			delete(missing, m)
		case p.Watches(m.Server) && !slices.Contains(p.windows, m):
			closed = append(closed, m)
		}
	}
	if len(closed)+len(missing) > 0 {
		if err := p.Store.ChangeMutes(ctx, closed, slices.Collect(maps.Keys(missing))); err != nil {
			return err
		}
	}
	p.mutes, p.opened = append(p.mutes, p.windows...), p.windows
	return nil
}
