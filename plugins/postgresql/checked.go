package postgresql

import (
	"context"
	"embed"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres"
)

//go:embed checked
var checkedFiles embed.FS

// checkedCollectors lists the collector files whose views can be empty without an error. Each asks first why that would be.
func checkedCollectors() []sdk.Collector {
	return []sdk.Collector{
		needsSelect("pg_table_bloat_stats", "tables"),
		needsSelect("pg_index_bloat", "tables"),
		needsSelect("pg_column_stats", "tables"),
		needsSelect("pg_sequence_health", "sequences"),
		functionStats(),
	}
}

// loadChecked gives a collector, and the SQL of its check, which it lists among its statements.
func loadChecked(name, check string) (sdk.Collector, string) {
	content, _ := checkedFiles.ReadFile("checked/" + name + ".yaml") // a missing one is refused at load as empty
	text, _ := checkedFiles.ReadFile("checked/" + check + ".sql")
	sql := postgres.Tagged(string(text))
	engine := Engine
	engine.FromFile = fromFile
	c := engine.LoadFile("", content)
	own := c.Statements
	c.Statements = func(version string) []sdk.Statement {
		return append(own(version), sdk.Statement{Name: check, SQL: sql})
	}
	return c, sql
}

// readAllGrant does nothing on version 13, which has no such role.
const readAllGrant = "DO $grant$ BEGIN IF to_regrole('pg_read_all_data') IS NOT NULL THEN GRANT pg_read_all_data TO {login}; END IF; END $grant$"

// needsSelect is for views that hide the tables or sequences which the login may not read.
// With none readable the run lacks an optional grant; with some, it warns of the rest.
func needsSelect(name, objects string) sdk.Collector {
	c, sql := loadChecked(name, "unreadable_"+objects)
	check := func(ctx context.Context, conn *pgx.Conn, warnf func(string, ...any)) error {
		var all, unreadable int
		var login string
		var hasRole bool
		if err := conn.QueryRow(ctx, sql).Scan(&all, &unreadable, &login, &hasRole); err != nil || unreadable == 0 {
			return err
		}
		fix := fmt.Sprintf("for each schema run: GRANT SELECT ON ALL %s IN SCHEMA ... TO %s", strings.ToUpper(objects), login)
		if hasRole {
			fix = "run: GRANT pg_read_all_data TO " + login
		}
		if objects == "tables" {
			fix += " (a table with row security also takes BYPASSRLS)"
		}
		if unreadable == all {
			return sdk.OptionalGrantf("the login may read none of the database's %s; to allow it, %s", objects, fix)
		}
		warnf("the login may not read %d of %d %s, whose figures are missing; to allow it, %s", unreadable, all, objects, fix)
		return nil
	}
	collect, probe := c.Collect, c.Probe
	c.Collect = func(ctx context.Context, run *sdk.Run) error {
		if err := postgres.ReadCatalog(ctx, run, func(conn *pgx.Conn) error { return check(ctx, conn, run.Warnf) }); err != nil {
			return err
		}
		return collect(ctx, run)
	}
	c.Probe = func(ctx context.Context, p *sdk.Probe) (sdk.Plan, error) {
		plan, err := probe(ctx, p)
		if err != nil || !p.Thorough {
			return plan, err
		}
		return plan, postgres.Inspect(ctx, p, func(conn *pgx.Conn) error { return check(ctx, conn, func(string, ...any) {}) })
	}
	c.Grants = append(c.Grants, sdk.Grant{SQL: readAllGrant, Optional: true})
	return c
}

// functionStats asks once for the server, which spares each database a connection under the default setting.
func functionStats() sdk.Collector {
	c, sql := loadChecked("pg_function_stats", "tracks_functions")
	probe := c.Probe
	c.Probe = func(ctx context.Context, p *sdk.Probe) (sdk.Plan, error) {
		var tracked bool
		if err := postgres.Inspect(ctx, p, func(conn *pgx.Conn) error { return conn.QueryRow(ctx, sql).Scan(&tracked) }); err != nil {
			return sdk.Plan{}, err
		} else if !tracked {
			return sdk.Plan{FansOut: true}, sdk.Errorf(sdk.NotApplicable, "the server does not count function calls; set track_functions = pl")
		}
		return probe(ctx, p)
	}
	return c
}
