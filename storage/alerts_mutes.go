package storage

import (
	"context"
	"slices"
	"time"
)

// Mutes is the part of a [Store] that says which alerts send no messages.
type Mutes interface {
	// MutesAt lists those that have not expired at a time.
	MutesAt(ctx context.Context, now time.Time) ([]Mute, error)
	// ChangeMutes removes some and sets others, in place of any of the same server, rule, subject and window.
	ChangeMutes(ctx context.Context, remove, set []Mute) error
}

// Mute is a row of tidemark_alert_mutes. An empty server, rule or subject stands for all.
type Mute struct {
	Server    string    `json:"server"`
	Rule      string    `json:"rule"`
	Subject   string    `json:"subject"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	Reason    string    `json:"reason"`
	// Maintenance names the config's window that made it, if one did.
	Maintenance string `json:"maintenance"`
}

// Covers reports whether the mute is for an alert.
func (m Mute) Covers(server, rule, subject string) bool {
	return (m.Server == "" || m.Server == server) && (m.Rule == "" || m.Rule == rule) && (m.Subject == "" || m.Subject == subject)
}

var muteTable = ledger[Mute]{"tidemark_alert_mutes", func(m *Mute) []field {
	return []field{
		{"server", &m.Server}, {"rule", &m.Rule}, {"subject", &m.Subject}, {"created_at", &m.CreatedAt}, {"expires_at", &m.ExpiresAt},
		{"reason", &m.Reason}, {"maintenance", &m.Maintenance},
	}
}}

func (s *store) MutesAt(ctx context.Context, now time.Time) (mutes []Mute, err error) {
	err = s.with(ctx, func(c session) error {
		mutes, err = muteTable.read(ctx, c, "WHERE expires_at > "+timeLiteral(now)+" ORDER BY expires_at, server, rule, subject")
		return err
	})
	return mutes, err
}

func (s *store) ChangeMutes(ctx context.Context, remove, set []Mute) error {
	const sql = "DELETE FROM tidemark_alert_mutes m USING " + Incoming +
		" s WHERE m.server = s.server AND m.rule = s.rule AND m.subject = s.subject AND m.maintenance = s.maintenance"
	return s.transact(ctx, func(c session) error {
		if _, err := muteTable.exec(ctx, c, sql, slices.Concat(remove, set)...); err != nil {
			return err
		}
		return muteTable.add(ctx, c, set...)
	})
}
