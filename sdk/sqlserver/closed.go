package sqlserver

import (
	"context"
	"database/sql"
	_ "embed"
	"slices"

	"github.com/tidemark/tidemark/sdk"
)

//go:embed closed.sql
var closedSQL string

// connect logs in to the session's database. It leaves alone one that the probe found closed and that still is:
// a refused login fills the server's log, and a login to a single-user database takes the only place.
func (s *Session) connect(ctx context.Context) (*connection, error) {
	config, away := s.source.config, !s.source.isHome(s.database)
	if d := s.source.detail.Load(); away && d != nil && slices.Contains(d.Closed, s.database) {
		if err := s.whyClosed(ctx); err != nil {
			return nil, err
		}
	}
	conn, err := connect(ctx, config, s.database, min(s.timeout, config.loginTimeout))
	if away && ErrorNumber(err) == cannotOpenDatabase {
		if why := s.whyClosed(ctx); why != nil {
			return nil, why
		}
	}
	return conn, err
}

// whyClosed names the state that keeps logins out of the session's database. It is nil if it can find none.
func (s *Session) whyClosed(ctx context.Context) error {
	type state struct{ StateDesc, UserAccessDesc string }
	var found state
	err := s.source.with(ctx, "", probeTimeout, func(home *Session) error {
		return home.Query(ctx, closedSQL, func(rows *Rows) (err error) {
			found, err = One[state](rows)
			return err
		}, sql.Named("name", s.database))
	})
	switch {
	case err != nil, found.StateDesc == "", found == state{"ONLINE", "MULTI_USER"}:
		return nil //nolint:nilerr // the login's own error says more
	case found.StateDesc == "ONLINE":
		return sdk.Errorf(sdk.NotApplicable, "the database is in %s mode", found.UserAccessDesc)
	case slices.Contains([]string{"SUSPECT", "RECOVERY_PENDING", "EMERGENCY"}, found.StateDesc):
		return sdk.Errorf(sdk.Unreachable, "the database is %s; see the server's error log", found.StateDesc)
	}
	return sdk.Errorf(sdk.NotApplicable, "the database is %s", found.StateDesc)
}
