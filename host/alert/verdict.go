package alert

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tidemark/tidemark/host/alert/rule"
	"github.com/tidemark/tidemark/storage"
)

// An alert's states.
const (
	Pending  = "pending"
	Firing   = "firing"
	Resolved = "resolved"
	// Broken is no alert, but a record that the rule's query failed.
	Broken = "broken"
)

// The events of the history, beside [Firing] and [Resolved].
const (
	escalated = "escalated"
	repeated  = "repeated"
	// announced is news that goes out late, after a mute or a cooldown.
	announced = "announced"
)

// mostOpen keeps one rule from flooding the channels with one server's subjects.
const mostOpen = 20

// verdict is what one sample does to a rule's alerts on a server.
type verdict struct {
	storage.AlertChange
	sample
	pass    *pass
	rule    *rule.Rule
	changed bool
}

func (p *pass) newVerdict(r *rule.Rule, s sample) *verdict {
	serial := p.Serials[s.id]
	change := storage.AlertChange{Server: s.id, Rule: r.Name, Read: serial, Serial: serial, Alerts: p.alertsOf(s.id, r.Name)}
	return &verdict{AlertChange: change, sample: s, pass: p, rule: r}
}

// withdrawal resolves all of a rule's alerts on a server.
func (p *pass) withdrawal(s *server, name string) *verdict {
	v := p.newVerdict(&rule.Rule{Name: name}, sample{target: &target{server: s}})
	for _, a := range v.Alerts {
		if a.State == Firing {
			v.resolve(&a, finding{detail: "The rule has been turned off or removed."})
		}
	}
	v.Alerts, v.changed = nil, true
	return v
}

// fail leaves the alerts as they are, and records why.
func (v *verdict) fail(reason string) {
	v.drop(func(a storage.Alert) bool { return a.State == Broken })
	v.Alerts = append(v.Alerts, storage.Alert{Server: v.id, Rule: v.Rule, State: Broken, Detail: reason, Since: v.at, SampledAt: v.at, StaleAt: v.staleAt})
	v.changed = true
}

func (v *verdict) drop(unwanted func(storage.Alert) bool) {
	before := len(v.Alerts)
	v.Alerts = slices.DeleteFunc(v.Alerts, unwanted)
	v.changed = v.changed || len(v.Alerts) < before
}

// judge counts a sample. A subject that it leaves out has recovered, unless the server's own row says that nothing is known.
func (v *verdict) judge(found findings) {
	v.drop(func(a storage.Alert) bool { return a.State == Broken })
	absent := finding{severity: rule.OK, sample: instant(v.at)}
	if whole, given := found[""]; given && whole.severity == "" {
		absent = whole
	}
	open, unclaimed := 0, maps.Clone(found)
	for i := range v.Alerts {
		if a := &v.Alerts[i]; a.State != Resolved {
			if v.count(a, cmp.Or(found[a.Subject], absent)); a.State != Resolved {
				open++
			}
			delete(unclaimed, a.Subject)
		}
	}
	for _, f := range slices.SortedFunc(maps.Values(unclaimed), func(a, b finding) int { return compare(v.rule, a, b) }) {
		if open == mostOpen || !f.bad() {
			break
		}
		i := slices.IndexFunc(v.Alerts, func(a storage.Alert) bool { return a.Subject == f.subject })
		if i < 0 {
			i, v.Alerts = len(v.Alerts), append(v.Alerts, storage.Alert{Server: v.id, Rule: v.Rule, Subject: f.subject, State: Resolved})
		}
		if v.count(&v.Alerts[i], f); v.Alerts[i].State != Resolved {
			open++
		}
	}
	// One that resolved while its window still holds it is remembered, or that would fire it again.
	v.drop(func(a storage.Alert) bool {
		return a.State == Resolved && !v.coolingAnywhere(&a) && !found[a.Subject].bad()
	})
}

// over reports whether a sample has only what an alert has already reported, and that has stopped.
// A value that got worse is news even so: it began and ended between two samples that were judged.
func (v *verdict) over(a *storage.Alert, f finding) bool {
	reported := a.State != Pending && a.Value != nil && f.value != nil && !v.rule.Worse(*f.value, *a.Value)
	return *v.ResolveWhenOver && !f.ongoing && reported
}

// count is the sample gate. Any identity but the last one counted is a new sample, even an earlier one:
// a test for a later one would be blind when the clock goes back, or moves from local time to UTC.
func (v *verdict) count(a *storage.Alert, f finding) {
	if f.severity == "" || f.sample == a.Sample {
		return
	}
	a.Sample, a.SampledAt, a.StaleAt, v.changed = f.sample, v.at, v.staleAt, true
	switch {
	case f.bad() && !v.over(a, f):
		v.countBad(a, f)
	case a.State == Firing && a.Streak+1 < int64(*v.Clear):
		a.Streak++
	case a.State == Firing:
		v.resolve(a, f)
	default:
		a.State, a.Streak, a.Value = Resolved, 0, f.value
	}
}

func (v *verdict) countBad(a *storage.Alert, f finding) {
	before, event := *a, ""
	a.Severity, a.Value, a.Unit, a.Detail = f.severity, f.value, v.rule.Unit, f.detail
	switch {
	case a.State != Firing:
		if a.State == Resolved {
			a.State, a.Since = Pending, v.at
		}
		if a.Streak++; a.Streak < int64(v.hold(f.severity)) {
			return
		}
		a.State, event = Firing, Firing
	case rule.Rank(f.severity) > rule.Rank(before.Severity):
		event = escalated
	case v.rule.Repeat && f.value != nil && before.Value != nil && v.rule.Worse(*f.value, *before.Value):
		a.Risen, event = true, repeated
	}
	a.Streak = 0
	if channels := v.announce(a, f.ongoing); event != "" || len(channels) > 0 {
		v.record(a, cmp.Or(event, announced), channels)
	}
}

func (v *verdict) hold(severity string) int {
	if severity == rule.Critical && v.CriticalHold != nil {
		return *v.CriticalHold
	}
	return *v.Hold
}

// resolve tells the channels that heard of the firing, under a mute too: they would otherwise show it as open for ever.
func (v *verdict) resolve(a *storage.Alert, f finding) {
	channels := slices.DeleteFunc(slices.Clone(a.Channels), func(name string) bool {
		c, configured := v.pass.plan.config.Alerts.Channels[name]
		return !configured || !c.TakesResolved()
	})
	a.Value, a.Detail = f.value, f.detail
	v.record(a, Resolved, channels)
	a.State, a.Streak, a.Channels, a.Behind, a.Withheld = Resolved, 0, nil, nil, false
}
