package postgres

import (
	"context"
	_ "embed"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/internal/fanout"
)

//go:embed requires.sql
var requiresSQL string

// readAllStats is the part of pg_monitor that shows other users' activity. A login without it is told to take the whole.
const readAllStats = "pg_read_all_stats"

// preloadSigns holds, for extensions that must be preloaded, a setting that exists only then.
// Asking first leaves no error in the server's log. Any other extension says so itself, with SQLSTATE 55000.
var preloadSigns = map[string]string{
	"pg_stat_statements": "pg_stat_statements.max",
	"pg_stat_kcache":     "pg_stat_kcache.linux_hz",
	"pg_qualstats":       "pg_qualstats.max",
	"pg_wait_sampling":   "pg_wait_sampling.profile_period",
}

// privilegeTests are NULL where the object does not exist, which the query then reports.
var privilegeTests = map[string]string{
	"":         "coalesce(pg_catalog.pg_has_role(pg_catalog.to_regrole(%s), 'USAGE'), pg_catalog.current_setting('is_superuser')::bool)",
	"TABLE":    "pg_catalog.has_table_privilege(pg_catalog.to_regclass(%s), 'SELECT')",
	"SEQUENCE": "pg_catalog.has_sequence_privilege(pg_catalog.to_regclass(%s), 'SELECT')",
	"FUNCTION": "pg_catalog.has_function_privilege(pg_catalog.to_regprocedure(%s), 'EXECUTE')",
	"SCHEMA":   "pg_catalog.has_schema_privilege(pg_catalog.to_regnamespace(%s), 'USAGE')",
}

// guard tests a collector's requirements at the start of each of its transactions. Nil tests nothing.
type guard struct {
	schemas.Requires
	grants []grant
	sql    string
	params [][]byte
}

type grant struct {
	sdk.Grant
	inDatabase bool
}

func guardOf(d *sdk.Declaration) *guard {
	if reflect.ValueOf(d.Requires).IsZero() && len(d.Variants) == 0 {
		return nil
	}
	g := &guard{Requires: d.Requires, params: [][]byte{[]byte(d.Requires.Extension), []byte(preloadSigns[d.Requires.Extension])}}
	firstMissing := "WHEN false THEN NULL"
	for i, text := range slices.Concat(g.Grants, g.OptionalGrants) {
		p, _ := schemas.ParsePrivilege(text) // checked at load
		name := p.Object
		if p.Kind == "" {
			name = p.Name
		}
		if text == readAllStats {
			text = "pg_monitor"
		}
		g.grants = append(g.grants, grant{sdk.Grant{SQL: "GRANT " + text + " TO {login}", Optional: i >= len(g.Grants)}, p.Kind != ""})
		g.params = append(g.params, []byte(name))
		firstMissing += fmt.Sprintf("\n            WHEN NOT "+privilegeTests[p.Kind]+" THEN %d", "$"+strconv.Itoa(len(g.params)), i)
	}
	g.sql = strings.NewReplacer("{{platform}}", strings.TrimSpace(platformSQL), "{{grants}}", firstMissing).Replace(requiresSQL)
	return g
}

// judge reads the row of the guard's statement, as text.
func (g *guard) judge(values [][]byte) (schemas.Target, error) {
	number, _ := strconv.Atoi(string(values[0]))
	target := Detail{Version: number, Standby: string(values[1]) == "t", Platform: string(values[8])}.target()
	target.ExtensionVersion, target.ExtensionSchema = string(values[4]), string(values[5])
	login, database, firstMissing := values[2], values[3], values[9]
	schemaClosed, preloaded := string(values[6]) == "f", string(values[7]) == "t"
	if err := g.Unmet(target); err != nil {
		return target, err
	}
	var steps []string
	if !preloaded {
		steps = append(steps, g.preloadStep())
	}
	if g.Extension != "" && values[4] == nil {
		name := g.Extension
		if strings.Contains(name, "-") {
			name = pgx.Identifier{name}.Sanitize()
		}
		steps = append(steps, fmt.Sprintf("in database %s run: CREATE EXTENSION %s", database, name))
	}
	if len(steps) > 0 {
		return target, sdk.Errorf(sdk.NotApplicable, "it needs the extension %s; %s", g.Extension, strings.Join(steps, ", then "))
	}
	missing := grant{sdk.Grant{SQL: "GRANT USAGE ON SCHEMA " + target.ExtensionSchema + " TO {login}", Optional: true}, true}
	if at, err := strconv.Atoi(string(firstMissing)); err == nil {
		missing = g.grants[at]
	} else if !schemaClosed {
		return target, nil
	}
	fix := "run: " + strings.ReplaceAll(missing.SQL, "{login}", string(login))
	if missing.inDatabase {
		fix = fmt.Sprintf("in database %s %s", database, fix)
	}
	if missing.Optional {
		return target, sdk.OptionalGrantf("it needs an optional grant; %s", fix)
	}
	return target, sdk.Errorf(sdk.Permission, "the login lacks a grant; %s", fix)
}

func (g *guard) preloadStep() string {
	return "add " + g.Extension + " to shared_preload_libraries and restart the server"
}

// explain knows the error of an extension that is installed but not loaded.
func (g *guard) explain(err error) error {
	if g != nil && g.Extension != "" && SQLState(err) == "55000" && strings.Contains(err.Error(), "shared_preload_libraries") {
		return sdk.Errorf(sdk.NotApplicable, "%w; %s", err, g.preloadStep())
	}
	return err
}

func (g *guard) sdkGrants() (grants []sdk.Grant) {
	if g == nil {
		return nil
	}
	for _, grant := range g.grants {
		grants = append(grants, grant.Grant)
	}
	return grants
}

func (g *guard) statements(collector string) []sdk.Statement {
	if g == nil {
		return nil
	}
	return []sdk.Statement{{Name: collector + "_requires", SQL: g.sql}}
}

func (d Detail) target() schemas.Target {
	return schemas.Target{Version: fmt.Sprintf("%d.%d", d.Version/10000, d.Version%10000), Platform: d.Platform, Standby: d.Standby}
}

// plan answers a probe. The host keeps the answer for minutes unless it fans out, so what can change
// sooner, such as a role or a grant, is left to each run.
func plan(probe *sdk.Probe, d *sdk.Declaration, r reach, try func(database string) error) (sdk.Plan, error) {
	requires, detail, fansOut := d.Requires, DetailOf(probe), d.PerDatabase != ""
	if !fansOut {
		requires.Role = ""
	}
	if err := requires.Unmet(detail.target()); err != nil {
		return sdk.Plan{FansOut: fansOut && requires.Role != ""}, err
	}
	if r != catalog || !fansOut {
		return fanout.Plan(probe, d, detail.Databases, missingTable, try)
	}
	// Every database has the same catalog, so one that passes speaks for the rest.
	passed := false
	planned, err := fanout.Plan(probe, d, detail.Databases, missingTable, func(database string) (err error) {
		if !passed {
			err = try(database)
			passed = err == nil
		}
		return err
	})
	closed := slices.IndexFunc(planned.Databases, func(database string) bool { return slices.Contains(detail.Closed, database) })
	if err == nil && probe.Thorough && closed >= 0 {
		err = needsConnect(planned.Databases[closed], detail.Login)
	}
	return planned, err
}

// Require makes a collector that is written in Go act on its declaration's Requires as a collector file does:
// it sets the probe, which also fans out, and lists the grants. [ReadOnly] and [ReadCatalog] test them on each run.
func Require(c sdk.Collector) sdk.Collector {
	d, g, own := c.Declaration, guardOf(&c.Declaration), c.Statements
	c.Grants = append(g.sdkGrants(), c.Grants...)
	c.Probe = func(ctx context.Context, probe *sdk.Probe) (sdk.Plan, error) {
		return plan(probe, &d, catalog, func(database string) error {
			return probeSession(catalog, g).do(ctx, probe.Server, database, func(*pgx.Conn) error { return nil })
		})
	}
	c.Statements = func(version string) (list []sdk.Statement) {
		if own != nil {
			list = own(version)
		}
		return append(list, g.statements(d.Name)...)
	}
	return c
}
