package alert

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tidemark/tidemark/host/alert/channel"
	"github.com/tidemark/tidemark/storage"
)

// Pass judges every rule that has new samples. A rule that fails is recorded and stops no other: an error is the store's.
func (e *Engine) Pass(ctx context.Context) (err error) {
	if c := e.Catalog(); e.plan == nil || e.plan.config != c.Config {
		next, err := newPlan(ctx, e.Store, c)
		if err != nil {
			return err
		}
		e.plan = next
	}
	watched := slices.DeleteFunc(slices.Clone(e.plan.servers), func(s *server) bool { return !e.Watches(s.Name) })
	if !slices.Equal(watched, e.watched) {
		e.watched, e.settled, e.mail = watched, false, true
	}
	p := &pass{Engine: e, now: e.Now().Truncate(time.Microsecond).UTC(), troubled: map[*server]bool{}}
	p.windows = p.openWindows()
	if e.settled && slices.Equal(p.windows, e.opened) && !slices.ContainsFunc(e.plan.rules, func(b *binding) bool { return len(p.due(b)) > 0 }) {
		return nil
	}
	err = p.run(ctx)
	if e.settled = err == nil; errors.Is(err, storage.ErrFenced) { // the next pass starts from what the other host wrote
		return nil
	}
	return err
}

// pass is one look at all rules.
type pass struct {
	*Engine
	storage.AlertState
	now   time.Time
	mutes []storage.Mute
	// windows are the mutes that the config's maintenance windows call for now.
	windows  []storage.Mute
	troubled map[*server]bool
	// outage ended a query. The rest are still tried, since that query may be its cause.
	outage error
}

// due lists the servers that, by what the host remembers, have something new for a rule.
func (p *pass) due(b *binding) (due []*target) {
	for _, s := range p.watched {
		if t := b.targets[s]; t != nil && p.hasNews(b, t) {
			due = append(due, t)
		}
	}
	return due
}

func (p *pass) hasNews(b *binding, t *target) bool {
	if b.declaration == nil {
		return t.open || p.isTroubled(t.server)
	}
	job := t.jobs[b.Collector]
	pulse := p.Pulse(job)
	// After an outage, a database whose run has yet to end would look as if it had been dropped.
	returning := pulse.Behind != nil && pulse.LastSuccess.Sub(*pulse.Behind) > round(job.Interval)
	return !pulse.LastSuccess.IsZero() && !pulse.LastSuccess.Equal(t.judged) && !returning
}

func (p *pass) isTroubled(s *server) bool {
	if _, known := p.troubled[s]; !known {
		p.troubled[s] = false
		for _, job := range s.jobs {
			pulse := p.Pulse(job)
			p.troubled[s] = p.troubled[s] || pulse.Failing || !pulse.LastRun.IsZero() && p.now.Sub(pulse.LastRun) > overdue(job.Interval)
		}
	}
	return p.troubled[s]
}

// run reads the serials before anything that it judges. What it then commits is no older than what another host last did.
func (p *pass) run(ctx context.Context) (err error) {
	if p.AlertState, err = p.Store.AlertState(ctx); err != nil {
		return err
	}
	due, collectors := map[*binding][]*target{}, []string{}
	for _, b := range p.plan.rules {
		for _, t := range b.targets {
			t.open = len(p.alertsOf(t.id, b.Name)) > 0
		}
		if due[b] = p.due(b); len(due[b]) > 0 && b.declaration != nil {
			collectors = append(collectors, b.Collector)
		}
	}
	var runs map[storage.Stream]time.Time
	if len(collectors) > 0 {
		if runs, err = p.Store.LastSuccesses(ctx, collectors); err != nil {
			return err
		}
	}
	if err := p.readMutes(ctx); err != nil {
		return err
	}
	if err := p.withdraw(ctx); err != nil {
		return err
	}
	// A rule that failed may use up its time again, so it goes last.
	for _, b := range slices.SortedStableFunc(slices.Values(p.plan.rules), func(a, b *binding) int { return cmp.Compare(a.failure, b.failure) }) {
		if err := p.judge(ctx, b, p.samples(b, due[b], runs)); err != nil {
			return err
		}
	}
	return p.outage
}

// sample is a run that a rule has yet to judge.
type sample struct {
	*target
	at, staleAt time.Time
}

func (p *pass) samples(b *binding, due []*target, runs map[storage.Stream]time.Time) (samples []sample) {
	every := p.plan.config.Alerts.Interval
	for _, t := range due {
		if b.declaration == nil {
			samples = append(samples, sample{t, p.now, p.now.Add(overdue(every))})
		} else if at := runs[storage.Stream{Server: t.id, Collector: b.Collector}]; !at.IsZero() && !at.Equal(t.judged) {
			samples = append(samples, sample{t, at, at.Add(overdue(t.jobs[b.Collector].Interval) + every)})
		}
	}
	return samples
}

func (p *pass) judge(ctx context.Context, b *binding, samples []sample) error {
	if len(samples) == 0 {
		return nil
	}
	found, err := b.ask(ctx, p.Store, "", samples, p.now)
	_, absent := errors.AsType[storage.MissingTables](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, storage.ErrUnavailable):
		p.outage = err
		return nil
	case absent:
		return nil
	case err == nil:
		b.failure = ""
	case b.failure == "":
		p.Log.Error("an alert rule failed; mend its query", "rule", b.Name, "error", err)
		fallthrough
	default:
		b.failure = channel.Cut(err.Error(), longestDetail)
	}
	verdicts := make([]*verdict, len(samples))
	for i, s := range samples {
		if verdicts[i] = p.newVerdict(b.Rule, s); err == nil {
			verdicts[i].judge(found[s.id])
		} else {
			verdicts[i].fail(b.failure)
		}
	}
	if err := p.save(ctx, verdicts); err != nil {
		return err
	}
	for i, s := range samples {
		s.judged, s.open = s.at, len(verdicts[i].Alerts) > 0
	}
	return nil
}

// withdraw ends the alerts of rules that are gone or off. Those whose collector is gone stay, and turn stale.
func (p *pass) withdraw(ctx context.Context) error {
	for {
		var verdicts []*verdict
		for _, s := range p.watched {
			if i := slices.IndexFunc(p.Alerts[s.id], func(a storage.Alert) bool { return !s.enabled[a.Rule] }); i >= 0 {
				verdicts = append(verdicts, p.withdrawal(s, p.Alerts[s.id][i].Rule))
			}
		}
		if err := p.save(ctx, verdicts); err != nil || len(verdicts) == 0 {
			return err
		}
	}
}

func (p *pass) alertsOf(server int64, rule string) (alerts []storage.Alert) {
	for _, a := range p.Alerts[server] {
		if a.Rule == rule {
			alerts = append(alerts, a)
		}
	}
	return alerts
}

// save commits verdicts, one to a server.
func (p *pass) save(ctx context.Context, verdicts []*verdict) error {
	var changes []storage.AlertChange
	for _, v := range verdicts {
		if v.changed {
			v.Serial++
			changes, p.mail = append(changes, v.AlertChange), p.mail || len(v.Messages) > 0
		}
	}
	if len(changes) == 0 {
		return nil
	}
	if err := p.Store.SaveAlerts(ctx, changes); err != nil {
		return err
	}
	for _, v := range verdicts {
		others := slices.DeleteFunc(p.Alerts[v.id], func(a storage.Alert) bool { return a.Rule == v.Rule })
		p.Alerts[v.id], p.Serials[v.id] = append(others, v.Alerts...), v.Serial
		for _, event := range v.Events {
			p.Log.Info("alert "+event.Event, "server", v.Name, "rule", event.Rule, "subject", event.Subject, "severity", event.Severity, "muted", event.Muted)
		}
	}
	return nil
}
