package sqlserver

import (
	"database/sql"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/sdk"
)

// permission is a right that requires.grants can name.
type permission struct {
	server   string // what gives it on the whole server
	database string // what stands for it on Azure SQL Database, if anything does
	tested   bool   // going without it can hide rows and raise no error
}

var permissions = map[string]permission{
	"VIEW SERVER STATE":       {"VIEW SERVER STATE", "VIEW DATABASE STATE", true},
	"VIEW DATABASE STATE":     {"VIEW SERVER STATE", "VIEW DATABASE STATE", true},
	"VIEW ANY DEFINITION":     {"VIEW ANY DEFINITION", "VIEW DEFINITION", true},
	"VIEW DEFINITION":         {"VIEW ANY DEFINITION", "VIEW DEFINITION", true},
	"VIEW ANY DATABASE":       {"VIEW ANY DATABASE", "", true},
	"CONNECT ANY DATABASE":    {"CONNECT ANY DATABASE", "", false},
	"ALTER TRACE":             {"ALTER TRACE", "", true},
	"ALTER ANY EVENT SESSION": {"ALTER ANY EVENT SESSION", "ALTER ANY DATABASE EVENT SESSION", true},
	"ALTER SETTINGS":          {"ALTER SETTINGS", "", false},
}

var objectGrantPattern = regexp.MustCompile(`^(?i:(SELECT|EXECUTE)\s+ON)\s+(?:(\w+|\[[^\]]+\])\.)?((?:\w+|\[[^\]]+\])\.(?:\w+|\[[^\]]+\]))$`)

// grant is one of a collector's grants, as it is on one kind of server.
type grant struct {
	name     string
	optional bool
	script   []string // statements with {login}
	test     string   // an expression that is 0 if the login lacks it, or "" where its absence raises an error
}

func (d Detail) grantNamed(name string) (g grant, known bool) {
	if m := objectGrantPattern.FindStringSubmatch(name); m != nil {
		g = grant{name: name, script: []string{fmt.Sprintf("GRANT %s ON %s TO {login}", strings.ToUpper(m[1]), m[3])}}
		if use := "USE " + m[2] + "; "; m[2] != "" {
			if d.Platform() == OnAzureDB { // which has no other database to reach
				return grant{}, true
			}
			g.script = []string{use + "CREATE USER {login} FOR LOGIN {login}", use + g.script[0]}
		}
		return g, true
	}
	name = strings.ToUpper(strings.Join(strings.Fields(name), " "))
	p, known := permissions[name]
	g = grant{name: name, script: []string{"USE master; GRANT " + p.server + " TO {login}"}}
	if d.Platform() == OnAzureDB {
		if p.database == "" {
			return grant{}, known
		}
		g = grant{name: p.database, script: []string{"GRANT " + p.database + " TO {login}"}}
	}
	if p.tested {
		securable, least := "NULL, NULL", g.name
		if g.name == p.database {
			securable = "QUOTENAME(DB_NAME()), N'DATABASE'"
		}
		if d.AtLeast(SQL2022) { // which split each STATE permission in two; the whole implies this half
			least = strings.Replace(least, " STATE", " PERFORMANCE STATE", 1)
		}
		g.test = fmt.Sprintf("HAS_PERMS_BY_NAME(%s, N'%s')", securable, least)
	}
	return g, known
}

// grants is what one collector needs of one login.
type grants struct {
	login string
	azure bool
	all   []grant
}

func (d Detail) grantsOf(r schemas.Requires) grants {
	gs := grants{login: d.Login, azure: d.Platform() == OnAzureDB}
	for i, name := range slices.Concat(r.Grants, r.OptionalGrants) {
		if g, known := d.grantNamed(name); known && g.name != "" {
			g.optional = i >= len(r.Grants)
			gs.all = append(gs.all, g)
		}
	}
	return gs
}

// Grants is the script that gives a login what a collector requires, for [sdk.Collector.Grants].
func Grants(d *sdk.Declaration) (script []sdk.Grant) {
	requires := d.Requires
	if d.PerDatabase != "" {
		requires.Grants = append(slices.Clone(requires.Grants), "CONNECT ANY DATABASE")
	}
	for _, g := range (Detail{}).grantsOf(requires).all {
		for _, statement := range g.script {
			if next := (sdk.Grant{SQL: statement, Optional: g.optional}); !slices.Contains(script, next) {
				script = append(script, next)
			}
		}
	}
	return script
}

// UnknownGrants gives a fault for each grant that a declaration names and the engine could not test or script.
func UnknownGrants(d *sdk.Declaration) (faults schemas.Faults) {
	for _, name := range slices.Concat(d.Requires.Grants, d.Requires.OptionalGrants) {
		if _, known := (Detail{}).grantNamed(name); !known {
			faults = append(faults, d.Fault(fmt.Sprintf("unknown grant %q; write SELECT ON schema.table, SELECT ON database.schema.table, EXECUTE ON either, or one of %s",
				name, strings.Join(slices.Sorted(maps.Keys(permissions)), ", ")), "requires"))
		}
	}
	return faults
}

// test is the statement that returns the position of the first grant that the login lacks, or "" if none needs a test.
func (gs grants) test() string {
	var cases strings.Builder
	for i, g := range gs.all {
		if g.test != "" {
			fmt.Fprintf(&cases, " WHEN %s = 0 THEN %d", g.test, i)
		}
	}
	if cases.Len() == 0 {
		return ""
	}
	return "SELECT /* tidemark:grants */ CASE" + cases.String() + " END AS missing;\n"
}

// check reads the result of test.
func (gs grants) check(rows *Rows) error {
	if gs.test() == "" {
		return nil
	}
	result, err := One[struct{ Missing sql.Null[int64] }](rows)
	if i := int(result.Missing.V); err == nil && result.Missing.Valid && i >= 0 && i < len(gs.all) {
		return gs.lacking(fmt.Errorf("the login lacks %s", gs.all[i].name), gs.all[i])
	}
	return err
}

// explain turns a denial into the statements that cure it.
func (gs grants) explain(err error) error {
	denial := Denial(err)
	if denial == nil || len(gs.all) == 0 {
		return err
	}
	// The test has passed, so those that it covers are the less likely cause.
	if untested := slices.DeleteFunc(slices.Clone(gs.all), func(g grant) bool { return g.test != "" }); len(untested) > 0 {
		return gs.lacking(denial, untested...)
	}
	if gs.azure { // where tempdb, and on small or pooled databases most dynamic views, take more than a database can grant
		return gs.lacking(denial, grant{script: []string{"ALTER SERVER ROLE ##MS_ServerStateReader## ADD MEMBER {login} (in master)"}})
	}
	return gs.lacking(denial, gs.all...)
}

func (gs grants) lacking(cause error, missing ...grant) error {
	var script []string
	for _, g := range missing {
		for _, statement := range g.script {
			if statement = strings.ReplaceAll(statement, "{login}", "["+strings.ReplaceAll(gs.login, "]", "]]")+"]"); !slices.Contains(script, statement) {
				script = append(script, statement)
			}
		}
	}
	if !slices.ContainsFunc(missing, func(g grant) bool { return !g.optional }) {
		return sdk.OptionalGrantf("%w; to collect this, run: %s", cause, strings.Join(script, "; "))
	}
	return sdk.Errorf(sdk.Permission, "%w; run: %s", cause, strings.Join(script, "; "))
}
