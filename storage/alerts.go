package storage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Alerts is the part of a [Store] that keeps alerts' state, history, messages and mutes.
type Alerts interface {
	// AlertState reads every server's serial and alerts.
	AlertState(ctx context.Context) (AlertState, error)
	// LastSuccesses gives the time of each collector's last successful run on each server. The streams have no database.
	LastSuccesses(ctx context.Context, collectors []string) (map[Stream]time.Time, error)
	// SaveAlerts commits changes, one to a server, all or nothing. It returns [ErrFenced] if any serial has moved on.
	SaveAlerts(ctx context.Context, changes []AlertChange) error
	// AlertHistory lists events, newest first.
	AlertHistory(ctx context.Context, filter HistoryFilter) ([]AlertEvent, error)
	// PurgeAlerts removes the history, messages, mutes and unsampled alerts from before a time.
	PurgeAlerts(ctx context.Context, before time.Time) error

	Outbox
	Mutes
}

// ErrFenced says that what was read is out of date.
var ErrFenced = errors.New("another host has changed these alerts")

// Alert is a row of tidemark_alerts.
type Alert struct {
	Server                    int64
	Rule, Subject             string
	State, Severity           string
	Value                     *float64
	Unit, Detail              string
	Since, SampledAt, StaleAt time.Time
	Sample                    string
	Streak                    int64
	// Channels have been told that it fires. Those in Behind have yet to hear of a rise, and Risen says that all have.
	Channels, Behind []string
	Risen            bool
	// ToldAt is the time of the last firing message, and ToldTimes that of each channel's.
	ToldAt       time.Time
	ToldTimes    map[string]time.Time
	ToldSeverity string
	// Withheld says that a mute has kept its news back.
	Withheld bool
}

var alertTable = ledger[Alert]{"tidemark_alerts", func(a *Alert) []field {
	return []field{
		{"server_id", &a.Server}, {"rule", &a.Rule}, {"subject", &a.Subject}, {"state", &a.State}, {"severity", &a.Severity},
		{"value", &a.Value}, {"unit", &a.Unit}, {"detail", &a.Detail}, {"since", &a.Since}, {"sampled_at", &a.SampledAt},
		{"stale_at", &a.StaleAt}, {"sample", &a.Sample}, {"streak", &a.Streak}, {"channels", &a.Channels}, {"told_at", &a.ToldAt},
		{"told_severity", &a.ToldSeverity}, {"risen", &a.Risen}, {"withheld", &a.Withheld}, {"told_times", &a.ToldTimes}, {"behind", &a.Behind},
	}
}}

// AlertEvent is a row of tidemark_alert_history.
type AlertEvent struct {
	Server, Serial  int64
	At              time.Time
	Rule, Subject   string
	Event, Severity string
	Value           *float64
	Unit, Detail    string
	Since           time.Time
	Muted           bool
	Channels        []string
}

var historyTable = ledger[AlertEvent]{"tidemark_alert_history", func(e *AlertEvent) []field {
	return []field{
		{"server_id", &e.Server}, {"serial", &e.Serial}, {"event_time", &e.At}, {"rule", &e.Rule}, {"subject", &e.Subject},
		{"event", &e.Event}, {"severity", &e.Severity}, {"value", &e.Value}, {"unit", &e.Unit}, {"detail", &e.Detail},
		{"since", &e.Since}, {"muted", &e.Muted}, {"channels", &e.Channels},
	}
}}

// AlertState is what a pass starts from, by server. A server whose alerts have never changed has serial 0.
type AlertState struct {
	Serials map[int64]int64
	Alerts  map[int64][]Alert
}

// AlertChange is what one rule's samples did to one server.
type AlertChange struct {
	Server int64
	Rule   string
	// Read is the serial that was read, and Serial the higher one to store.
	Read, Serial int64
	// Alerts replace all that the rule has on the server.
	Alerts   []Alert
	Events   []AlertEvent
	Messages []Delivery
}

var changeTable = ledger[AlertChange]{"tidemark_alert_serials", func(c *AlertChange) []field {
	return []field{{"server_id", &c.Server}, {"rule", &c.Rule}, {"serial_read", &c.Read}, {"serial", &c.Serial}}
}}

func (s *store) AlertState(ctx context.Context) (AlertState, error) {
	state := AlertState{Serials: map[int64]int64{}, Alerts: map[int64][]Alert{}}
	return state, s.with(ctx, func(c session) error {
		// Serials first: a change between the two reads then fences the reader.
		var server, serial int64
		if err := c.scan(ctx, Statement{SQL: "SELECT server_id, serial FROM " + changeTable.name}, []any{&server, &serial}, func() error {
			state.Serials[server] = serial
			return nil
		}); err != nil {
			return err
		}
		alerts, err := alertTable.read(ctx, c, "ORDER BY server_id, rule, subject")
		for _, a := range alerts {
			state.Alerts[a.Server] = append(state.Alerts[a.Server], a)
		}
		return err
	})
}

func (s *store) LastSuccesses(ctx context.Context, collectors []string) (map[Stream]time.Time, error) {
	sql := "SELECT server_id, collector, max(last_success) FROM checkpoints WHERE collector IN (" + joinEach(collectors, ", ", nameLiteral) + ") GROUP BY 1, 2"
	found := map[Stream]time.Time{}
	var stream Stream
	var at point
	return found, s.with(ctx, func(c session) error {
		return c.scan(ctx, Statement{SQL: sql}, []any{&stream.Server, &stream.Collector, &at}, func() error { found[stream] = at.time(); return nil })
	})
}

func (s *store) SaveAlerts(ctx context.Context, changes []AlertChange) error {
	var all AlertChange
	for _, change := range changes {
		all.Alerts, all.Events, all.Messages = append(all.Alerts, change.Alerts...), append(all.Events, change.Events...), append(all.Messages, change.Messages...)
	}
	return s.transact(ctx, func(c session) error {
		if err := c.raiseSerials(ctx, changes); err != nil {
			return err
		}
		const remove = "DELETE FROM tidemark_alerts a USING " + Incoming + " s WHERE a.server_id = s.server_id AND a.rule = s.rule"
		if _, err := changeTable.exec(ctx, c, remove, changes...); err != nil {
			return err
		}
		if err := alertTable.add(ctx, c, all.Alerts...); err != nil {
			return err
		}
		if err := historyTable.add(ctx, c, all.Events...); err != nil {
			return err
		}
		return outboxTable.add(ctx, c, all.Messages...)
	})
}

func (c session) raiseSerials(ctx context.Context, changes []AlertChange) error {
	if slices.ContainsFunc(changes, func(change AlertChange) bool { return change.Read == 0 }) {
		const start = "INSERT INTO tidemark_alert_serials SELECT server_id, 0 FROM " + Incoming + " ON CONFLICT DO NOTHING"
		if _, err := changeTable.exec(ctx, c, start, changes...); err != nil {
			return err
		}
	}
	const raise = "UPDATE tidemark_alert_serials a SET serial = s.serial FROM " + Incoming + " s WHERE a.server_id = s.server_id AND a.serial = s.serial_read"
	raised, err := changeTable.exec(ctx, c, raise, changes...)
	if err == nil && raised != int64(len(changes)) {
		return ErrFenced
	}
	return err
}

// HistoryFilter selects events. A nil Server or an empty Rule stands for all.
type HistoryFilter struct {
	Server *int64
	Rule   string
	From   time.Time
	Limit  int
}

func (s *store) AlertHistory(ctx context.Context, filter HistoryFilter) (events []AlertEvent, err error) {
	only := ledger[string]{fields: func(rule *string) []field { return []field{{"only_rule", rule}} }}
	clauses := ", " + Incoming + " WHERE only_rule IN ('', rule) AND event_time >= " + timeLiteral(filter.From)
	if filter.Server != nil {
		clauses += " AND server_id = " + itoa(*filter.Server)
	}
	clauses += " ORDER BY event_time DESC, serial DESC LIMIT " + itoa(int64(filter.Limit))
	err = s.with(ctx, func(c session) error {
		events, err = historyTable.query(ctx, c, clauses, only.batch(filter.Rule))
		return err
	})
	return events, err
}

func (s *store) PurgeAlerts(ctx context.Context, before time.Time) error {
	var statements []string
	for table, column := range map[string]string{historyTable.name: "event_time", outboxTable.name: "queued_at", muteTable.name: "expires_at", alertTable.name: "stale_at"} {
		statements = append(statements, fmt.Sprintf("DELETE FROM %s WHERE %s < %s", table, column, timeLiteral(before)))
	}
	return s.with(ctx, func(c session) error { return c.execAll(ctx, statements) })
}
