package storage

import (
	"context"
	"time"
)

// Outbox is the part of a [Store] that holds messages until their channels take them.
type Outbox interface {
	// NextDeliveries lists, for each server, the oldest message that waits for a channel: the one due soonest first.
	NextDeliveries(ctx context.Context, channel string) ([]Delivery, error)
	// Backlogs sums up, by channel, the messages that were queued since a time.
	Backlogs(ctx context.Context, since time.Time) ([]Backlog, error)
	// UpdateDelivery stores the attempts, next attempt and error. It returns [ErrFenced] unless the stored attempts are as given.
	UpdateDelivery(ctx context.Context, d Delivery, attempts int64) error
	// RemoveDelivery removes a message that its channel has taken.
	RemoveDelivery(ctx context.Context, d Delivery) error
}

// Delivery is a row of tidemark_alert_outbox.
type Delivery struct {
	Server, Serial int64
	Channel        string
	QueuedAt       time.Time
	Message        string
	Attempts       int64
	// NextAttempt is zero once the message has been given up.
	NextAttempt time.Time
	Error       string
}

var outboxTable = ledger[Delivery]{"tidemark_alert_outbox", func(d *Delivery) []field {
	return []field{
		{"server_id", &d.Server}, {"serial", &d.Serial}, {"channel", &d.Channel}, {"queued_at", &d.QueuedAt},
		{"message", &d.Message}, {"attempts", &d.Attempts}, {"next_attempt", &d.NextAttempt}, {"error", &d.Error},
	}
}}

const sameDelivery = " s WHERE o.server_id = s.server_id AND o.serial = s.serial AND o.channel = s.channel"

func (s *store) NextDeliveries(ctx context.Context, channel string) (heads []Delivery, err error) {
	waiting := " FROM tidemark_alert_outbox WHERE next_attempt IS NOT NULL AND channel = " + nameLiteral(channel)
	first := ledger[Delivery]{"(SELECT DISTINCT ON (server_id) *" + waiting + " ORDER BY server_id, serial) AS heads", outboxTable.fields}
	err = s.with(ctx, func(c session) error {
		heads, err = first.read(ctx, c, "ORDER BY next_attempt, server_id")
		return err
	})
	return heads, err
}

func (s *store) UpdateDelivery(ctx context.Context, d Delivery, attempts int64) error {
	sql := "UPDATE tidemark_alert_outbox o SET attempts = s.attempts, next_attempt = s.next_attempt, error = s.error FROM " +
		Incoming + sameDelivery + " AND o.attempts = " + itoa(attempts)
	return s.with(ctx, func(c session) error {
		changed, err := outboxTable.exec(ctx, c, sql, d)
		if err == nil && changed == 0 {
			return ErrFenced
		}
		return err
	})
}

func (s *store) RemoveDelivery(ctx context.Context, d Delivery) error {
	return s.with(ctx, func(c session) error {
		_, err := outboxTable.exec(ctx, c, "DELETE FROM tidemark_alert_outbox o USING "+Incoming+sameDelivery, d)
		return err
	})
}

// Backlog is the messages that one channel has not taken.
type Backlog struct {
	Channel string `json:"channel"`
	Waiting int64  `json:"waiting"`
	GivenUp int64  `json:"given_up"`
	// Error is that of the newest message that has one.
	Error string `json:"error"`
}

func (s *store) Backlogs(ctx context.Context, since time.Time) (backlogs []Backlog, err error) {
	sums := ledger[Backlog]{`(
		SELECT channel, count(next_attempt) AS waiting, count(*) - count(next_attempt) AS given_up, (array_agg(error ORDER BY error = '', queued_at DESC))[1] AS error
		FROM tidemark_alert_outbox WHERE queued_at > ` + timeLiteral(since) + " GROUP BY channel) AS sums", func(b *Backlog) []field {
		return []field{{"channel", &b.Channel}, {"waiting", &b.Waiting}, {"given_up", &b.GivenUp}, {"error", &b.Error}}
	}}
	err = s.with(ctx, func(c session) error {
		backlogs, err = sums.read(ctx, c, "ORDER BY channel")
		return err
	})
	return backlogs, err
}
