package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidemark/tidemark/host/alert"
	"github.com/tidemark/tidemark/host/alert/rule"
	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/storage"
)

// AlertOperations is the alert commands that need the store.
type AlertOperations interface {
	Alerts(context.Context, struct{}) (Alerts, error)
	AlertHistory(context.Context, HistoryRequest) ([]AlertEvent, error)
	Mute(context.Context, MuteRequest) (storage.Mute, error)
	Unmute(context.Context, MuteRequest) ([]storage.Mute, error)
}

// Alerts is what fires now, and what keeps messages from going out.
type Alerts struct {
	// Firing has the critical ones first.
	Firing []FiringAlert  `json:"firing"`
	Mutes  []storage.Mute `json:"mutes"`
	// Maintenance has each of the config's windows as it is open now, or will be next.
	Maintenance []Maintenance     `json:"maintenance"`
	Outbox      []storage.Backlog `json:"outbox"`
	// Channels names the config's.
	Channels []string `json:"channels"`
	// Broken gives, by rule, why its query fails.
	Broken map[string]string `json:"broken_rules"`
}

// Maintenance is one opening of a maintenance window.
type Maintenance struct {
	Name string    `json:"name"`
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	Open bool      `json:"open"`
}

// AlertFacts is what a firing alert and an event of the history share.
type AlertFacts struct {
	Server   string    `json:"server"`
	Rule     string    `json:"rule"`
	Subject  string    `json:"subject"`
	Severity string    `json:"severity"`
	Value    *float64  `json:"value"`
	Unit     string    `json:"unit"`
	Detail   string    `json:"detail"`
	Since    time.Time `json:"since"`
	Muted    bool      `json:"muted"`
	// Channels are those that messages were queued for.
	Channels []string `json:"channels"`
}

// FiringAlert is an alert that has not resolved. Stale says that its samples have stopped.
type FiringAlert struct {
	AlertFacts
	SampledAt time.Time `json:"sampled_at"`
	Stale     bool      `json:"stale"`
}

// AlertEvent is a line of the history.
type AlertEvent struct {
	At    time.Time `json:"event_time"`
	Event string    `json:"event"`
	AlertFacts
}

// alertStore gives a store that has the alerts' tables, and its servers' names by id.
func (h *Host) alertStore(ctx context.Context) (storage.Store, map[int64]string, error) {
	store, err := h.open(ctx, false)
	if err != nil {
		return nil, nil, err
	}
	ids, err := store.Servers(ctx)
	names := map[int64]string{}
	for name, id := range ids {
		names[id] = name
	}
	return store, names, err
}

// Alerts lists the firing alerts of the config's servers. It needs no plugin.
func (h *Host) Alerts(ctx context.Context, _ struct{}) (Alerts, error) {
	store, names, err := h.alertStore(ctx)
	if err != nil {
		return Alerts{}, err
	}
	now := h.options.Runner.Now()
	state, stateErr := store.AlertState(ctx)
	mutes, mutesErr := store.MutesAt(ctx, now)
	backlogs, err := store.Backlogs(ctx, now.Add(-2*alert.GiveUpAfter))
	if err := cmp.Or(stateErr, mutesErr, err); err != nil {
		return Alerts{}, err
	}
	backlogs = slices.DeleteFunc(backlogs, func(b storage.Backlog) bool { return h.Config().Alerts.Channels[b.Channel].Type == "" })
	result := Alerts{Firing: []FiringAlert{}, Mutes: append([]storage.Mute{}, mutes...), Outbox: append([]storage.Backlog{}, backlogs...), Broken: map[string]string{}}
	result.Channels = append([]string{}, slices.Sorted(maps.Keys(h.Config().Alerts.Channels))...)
	result.Maintenance = maintenanceAt(h.Config().Alerts.Maintenance, now)
	configured := h.Config().ServerNames()
	for id, alerts := range state.Alerts {
		for _, a := range alerts {
			switch server, stale := names[id], now.After(a.StaleAt); {
			case !slices.Contains(configured, server):
			case a.State == alert.Broken && !stale:
				result.Broken[a.Rule] = a.Detail
			case a.State == alert.Firing:
				muted := slices.ContainsFunc(mutes, func(m storage.Mute) bool { return m.Covers(server, a.Rule, a.Subject) })
				facts := AlertFacts{server, a.Rule, a.Subject, a.Severity, a.Value, a.Unit, a.Detail, a.Since, muted, a.Channels}
				result.Firing = append(result.Firing, FiringAlert{facts, a.SampledAt, stale})
			}
		}
	}
	slices.SortStableFunc(result.Firing, func(a, b FiringAlert) int {
		return cmp.Or(rule.Rank(b.Severity)-rule.Rank(a.Severity), cmp.Compare(a.Server, b.Server))
	})
	return result, nil
}

func maintenanceAt(windows map[string]config.Window, now time.Time) []Maintenance {
	openings := []Maintenance{}
	for name, window := range windows {
		from, to := window.Next(now)
		openings = append(openings, Maintenance{name, from, to, !from.After(now)})
	}
	slices.SortFunc(openings, func(a, b Maintenance) int { return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.Name, b.Name)) })
	return openings
}

// HistoryRequest selects the newest events of the last so long. An empty Server or Rule stands for all.
type HistoryRequest struct {
	Server, Rule string
	Last         time.Duration
	Limit        int
}

// AlertHistory lists events, newest first.
func (h *Host) AlertHistory(ctx context.Context, request HistoryRequest) ([]AlertEvent, error) {
	store, names, err := h.alertStore(ctx)
	if err != nil {
		return nil, err
	}
	filter := storage.HistoryFilter{Rule: request.Rule, From: h.options.Runner.Now().Add(-request.Last), Limit: max(request.Limit, 0)}
	for id, name := range names {
		if name == request.Server {
			filter.Server = &id
		}
	}
	history := []AlertEvent{}
	if request.Server != "" && filter.Server == nil {
		return history, h.Config().HasServer(request.Server)
	}
	events, err := store.AlertHistory(ctx, filter)
	for _, e := range events {
		history = append(history, AlertEvent{e.At, e.Event, AlertFacts{names[e.Server], e.Rule, e.Subject, e.Severity, e.Value, e.Unit, e.Detail, e.Since, e.Muted, e.Channels}})
	}
	if err == nil && len(events) == 0 && request.Rule != "" { // the history may hold a rule that has gone
		_, err = h.Config().Alerts.Rule(request.Rule)
	}
	return history, err
}

// MuteRequest names alerts. An empty Server, Rule or Subject stands for all.
type MuteRequest struct {
	Server, Rule, Subject string
	For                   time.Duration
	Reason                string
}

// Mute keeps alerts' messages back for a time, in place of any mute of just the same alerts.
func (h *Host) Mute(ctx context.Context, request MuteRequest) (mute storage.Mute, err error) {
	if request.For <= 0 {
		return mute, errors.New("a mute must last some time; give one such as 1h")
	}
	if request.Server != "" {
		err = h.Config().HasServer(request.Server)
	}
	if err == nil && request.Rule != "" {
		_, err = h.Config().Alerts.Rule(request.Rule)
	}
	if err != nil {
		return mute, err
	}
	store, _, err := h.alertStore(ctx)
	if err != nil {
		return mute, err
	}
	now := h.options.Runner.Now().Truncate(time.Microsecond).UTC()
	mute = storage.Mute{Server: request.Server, Rule: request.Rule, Subject: request.Subject, CreatedAt: now, ExpiresAt: now.Add(request.For), Reason: request.Reason}
	return mute, store.ChangeMutes(ctx, nil, []storage.Mute{mute})
}

// Unmute ends the mutes that lie within what the request names, and lists them. A maintenance window's stay.
func (h *Host) Unmute(ctx context.Context, request MuteRequest) (ended []storage.Mute, err error) {
	store, _, err := h.alertStore(ctx)
	if err != nil {
		return nil, err
	}
	mutes, err := store.MutesAt(ctx, h.options.Runner.Now())
	if err != nil {
		return nil, err
	}
	named := storage.Mute{Server: request.Server, Rule: request.Rule, Subject: request.Subject}
	err = fmt.Errorf("no such mute is in force; `tidemark alert list` shows the %d that are, and one of all servers ends with --all", len(mutes))
	for _, m := range mutes {
		switch {
		case !named.Covers(m.Server, m.Rule, m.Subject):
		case m.Maintenance == "":
			ended = append(ended, m)
		default:
			err = fmt.Errorf("that mute is the maintenance window %q; to end it early, change alerts.maintenance in the config and reload", m.Maintenance)
		}
	}
	if len(ended) == 0 {
		return nil, err
	}
	return ended, store.ChangeMutes(ctx, ended, nil)
}
