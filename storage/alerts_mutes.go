package storage

import (
	"context"
	"time"
)

// Mutes is the part of a [Store] that says which alerts send no messages.
type Mutes interface {
	// MutesAt lists those that have not expired at a time.
	MutesAt(ctx context.Context, now time.Time) ([]Mute, error)
	// SetMute replaces the mute of the same server, rule and subject.
	SetMute(ctx context.Context, mute Mute) error
	RemoveMute(ctx context.Context, mute Mute) error
}

// Mute is a row of tidemark_alert_mutes. An empty server, rule or subject stands for all.
type Mute struct {
	Server    string    `json:"server"`
	Rule      string    `json:"rule"`
	Subject   string    `json:"subject"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	Reason    string    `json:"reason"`
}

// Covers reports whether the mute is for an alert.
func (m Mute) Covers(server, rule, subject string) bool {
	return (m.Server == "" || m.Server == server) && (m.Rule == "" || m.Rule == rule) && (m.Subject == "" || m.Subject == subject)
}

var muteTable = ledger[Mute]{"tidemark_alert_mutes", func(m *Mute) []field {
	return []field{{"server", &m.Server}, {"rule", &m.Rule}, {"subject", &m.Subject}, {"created_at", &m.CreatedAt}, {"expires_at", &m.ExpiresAt}, {"reason", &m.Reason}}
}}

func (s *store) MutesAt(ctx context.Context, now time.Time) (mutes []Mute, err error) {
	err = s.with(ctx, func(c session) error {
		mutes, err = muteTable.read(ctx, c, "WHERE expires_at > "+timeLiteral(now)+" ORDER BY expires_at, server, rule, subject")
		return err
	})
	return mutes, err
}

const removeMuteSQL = "DELETE FROM tidemark_alert_mutes m USING " + Incoming + " s WHERE m.server = s.server AND m.rule = s.rule AND m.subject = s.subject"

func (s *store) SetMute(ctx context.Context, mute Mute) error {
	return s.transact(ctx, func(c session) error {
		if _, err := muteTable.exec(ctx, c, removeMuteSQL, mute); err != nil {
			return err
		}
		return muteTable.add(ctx, c, mute)
	})
}

func (s *store) RemoveMute(ctx context.Context, mute Mute) error {
	return s.with(ctx, func(c session) error {
		_, err := muteTable.exec(ctx, c, removeMuteSQL, mute)
		return err
	})
}
