package alert

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark/tidemark/host/alert/channel"
	"github.com/tidemark/tidemark/host/alert/rule"
	"github.com/tidemark/tidemark/host/dashboard"
	"github.com/tidemark/tidemark/storage"
)

// announce lists the channels that are to hear of a firing alert now, and notes that they have.
func (v *verdict) announce(a *storage.Alert, ongoing bool) (channels []string) {
	if a.Risen {
		a.Behind, a.Risen = slices.Clone(a.Channels), false
	}
	worse := rule.Rank(a.Severity) > rule.Rank(a.ToldSeverity)
	configured := v.pass.plan.config.Alerts.Channels
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		owed := worse || slices.Contains(a.Behind, name) || !slices.Contains(a.Channels, name)
		if c := configured[name]; owed && c.Takes(v.server.Server, a.Rule, a.Severity) {
			channels = append(channels, name)
		}
	}
	switch {
	case len(channels) == 0:
		return nil
	case v.muted(a):
		a.Withheld = true
		return nil
	case a.Withheld && !ongoing: // it began and ended under the mute, though it is still in the window
		return nil
	}
	a.Withheld = false
	if channels = slices.DeleteFunc(channels, func(name string) bool { return !worse && v.cooling(a, name) }); len(channels) > 0 {
		v.noteTold(a, channels, worse)
	}
	return channels
}

func (v *verdict) noteTold(a *storage.Alert, channels []string, worse bool) {
	if worse || len(a.Channels) == 0 {
		a.ToldSeverity = a.Severity
	}
	a.Channels = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Channels, channels))))
	a.Behind = slices.DeleteFunc(slices.Clone(a.Behind), func(name string) bool { return slices.Contains(channels, name) })
	times := map[string]time.Time{}
	maps.Copy(times, a.ToldTimes)
	for _, name := range channels {
		times[name] = v.pass.now
	}
	a.ToldAt, a.ToldTimes = v.pass.now, times
}

func (v *verdict) muted(a *storage.Alert) bool {
	return slices.ContainsFunc(v.pass.mutes, func(m storage.Mute) bool { return m.Covers(v.Name, a.Rule, a.Subject) })
}

// cooling is false once the clock has been set back past the channel's last message.
func (v *verdict) cooling(a *storage.Alert, channel string) bool {
	passed := v.pass.now.Sub(a.ToldTimes[channel])
	return passed >= 0 && passed < v.pass.plan.config.Alerts.CooldownOf(channel)
}

func (v *verdict) coolingAnywhere(a *storage.Alert) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(a.ToldTimes)), func(channel string) bool { return v.cooling(a, channel) })
}

// record adds an event to the history, and its message to the outbox of some channels.
func (v *verdict) record(a *storage.Alert, event string, channels []string) {
	v.Serial++
	now := v.pass.now
	v.Events = append(v.Events, storage.AlertEvent{
		Server: v.id, Serial: v.Serial, At: now, Rule: a.Rule, Subject: a.Subject, Event: event, Severity: a.Severity,
		Value: a.Value, Unit: a.Unit, Detail: a.Detail, Since: a.Since, Muted: v.muted(a), Channels: channels,
	})
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", v.Name, a.Rule, a.Subject, a.Since.UnixMicro()))
	m := channel.Message{
		Key: fmt.Sprintf("%x", key[:16]), Status: channel.Firing, Severity: a.Severity, Server: v.Name, Tags: append([]string{}, v.Tags...),
		Rule: a.Rule, Subject: a.Subject, Value: a.Value, Unit: a.Unit, Description: v.rule.Description, Detail: a.Detail, Since: a.Since, At: now,
		Link: dashboard.Link(v.pass.plan.config.Alerts.DashboardURL, v.Name, a.Since, now),
	}
	if m.ID = fmt.Sprintf("%s-%d", m.Key, v.Serial); event == Resolved {
		m.Status = channel.Resolved
	}
	encoded, _ := json.Marshal(m) // it is plain data, and its value is finite
	for _, name := range channels {
		v.Messages = append(v.Messages, storage.Delivery{Server: v.id, Serial: v.Serial, Channel: name, QueuedAt: now, Message: string(encoded), NextAttempt: now})
	}
}
