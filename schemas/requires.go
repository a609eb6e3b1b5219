package schemas

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Requires is what a server must have for a collector with a query to apply. The engine's driver checks it.
type Requires struct {
	Version        string   `yaml:"version" doc:"The oldest version that it runs on, such as 16 or 2019."`
	Role           string   `yaml:"role" fold:"true" doc:"primary or standby. Tested on every run."`
	Extension      string   `yaml:"extension" doc:"A PostgreSQL extension. In the query, {{schema}} is the schema that it is installed in."`
	OnlyOn         []string `yaml:"only_on" doc:"The only platforms that it runs on."`
	NotOn          []string `yaml:"not_on" doc:"Platforms that it does not run on."`
	Grants         []string `yaml:"grants" doc:"Roles or permissions that the login must have. Without one the run fails and names it."`
	OptionalGrants []string `yaml:"optional_grants" doc:"The same, but going without is no failure."`
}

// Variant is SQL for some servers. It fits a server that meets all of its conditions.
type Variant struct {
	Version          string            `yaml:"version" doc:"The oldest server version that it is for."`
	ExtensionVersion string            `yaml:"extension_version" doc:"The oldest version of the required extension that it is for."`
	On               string            `yaml:"on" fold:"true" doc:"The platform that it is for."`
	Query            string            `yaml:"query" doc:"The SQL that returns the rows, in place of query."`
	Parts            map[string]string `yaml:"parts" doc:"The SQL for each {{name}} in the query. A name alone stands for itself. A part that no fitting variant gives is NULL."`
}

// The roles that a collector can require.
const (
	Primary = "primary"
	Standby = "standby"
)

// Platforms lists the managed services that each engine's driver tells apart.
var Platforms = map[string][]string{PostgreSQL: {"aurora", "rds"}, SQLServer: {"azuredb", "managed_instance", "rds"}}

var sqlServerVersions = []string{"2016", "2017", "2019", "2022", "2025"}

// Target is what a driver found out about a server. An empty version counts as the newest.
type Target struct {
	Version string // as in 15.4 or 2019
	// Platform is one of [Platforms], or "" for a server that its owner runs.
	Platform string
	Standby  bool
	// ExtensionVersion and ExtensionSchema, which is quoted, are those of the required extension.
	ExtensionVersion, ExtensionSchema string
}

// Unmet says why the version, platform or role rules a server out, in an error of class [NotApplicable]. Otherwise it is nil.
func (r Requires) Unmet(t Target) error {
	switch {
	case !atLeast(t.Version, r.Version):
		return Errorf(NotApplicable, "it needs version %s or later, and this is %s", r.Version, t.Version)
	case len(r.OnlyOn) > 0 && !hasFold(r.OnlyOn, t.Platform):
		return Errorf(NotApplicable, "it runs only on %s", strings.Join(r.OnlyOn, " or "))
	case hasFold(r.NotOn, t.Platform):
		return Errorf(NotApplicable, "it does not run on %s", t.Platform)
	case r.Role != "" && t.Standby != (r.Role == Standby):
		return Errorf(NotApplicable, "it runs only on a %s", r.Role)
	}
	return nil
}

func hasFold(list []string, word string) bool {
	return slices.ContainsFunc(list, func(s string) bool { return strings.EqualFold(s, word) })
}

func atLeast(version, oldest string) bool {
	return version == "" || slices.Compare(versionNumbers(version), versionNumbers(oldest)) >= 0
}

// versionNumbers makes 1.10 later than 1.9, and 2.0 the same as 2.
func versionNumbers(version string) (numbers []int) {
	for digits := range strings.FieldsFuncSeq(version, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(digits)
		numbers = append(numbers, n)
	}
	for len(numbers) > 0 && numbers[len(numbers)-1] == 0 {
		numbers = numbers[:len(numbers)-1]
	}
	return numbers
}

func (v Variant) fits(t Target) bool {
	return atLeast(t.Version, v.Version) && atLeast(t.ExtensionVersion, v.ExtensionVersion) && (v.On == "" || v.On == t.Platform)
}

const schemaPart = "schema"

var partPattern = regexp.MustCompile(`\{\{ *[A-Za-z_]\w* *\}\}`)

func partName(use string) string { return strings.Trim(use, "{ }") }

// partNames lists what {{name}} can stand for. Where there is none, braces are plain SQL, as in an array.
func (d *Declaration) partNames() (names []string) {
	if d.Requires.Extension != "" {
		names = append(names, schemaPart)
	}
	for _, v := range d.Variants {
		names = slices.AppendSeq(names, maps.Keys(v.Parts))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// QueryFor is the SQL for a server. The query and each of its parts come from the first variant that fits and has them.
func (d *Declaration) QueryFor(t Target) string {
	query, parts := d.Query, map[string]string{}
	for _, name := range d.partNames() {
		parts[name] = "NULL"
	}
	for _, v := range slices.Backward(d.Variants) {
		if v.fits(t) {
			query = cmp.Or(v.Query, query)
			for name, sql := range v.Parts {
				parts[name] = cmp.Or(sql, name)
			}
		}
	}
	delete(parts, schemaPart)
	if query = fill(query, parts); d.Requires.Extension != "" { // last, since a part may use it
		query = fill(query, map[string]string{schemaPart: cmp.Or(t.ExtensionSchema, "public")})
	}
	return query
}

func fill(sql string, parts map[string]string) string {
	return partPattern.ReplaceAllStringFunc(sql, func(use string) string { return cmp.Or(parts[partName(use)], use) })
}

// Queries lists each different SQL that servers of a version can get, whatever their platform and extension.
func (d *Declaration) Queries(version string) (queries []string) {
	extensionVersions := []string{"", "0"}
	for _, v := range d.Variants {
		extensionVersions = append(extensionVersions, v.ExtensionVersion)
	}
	for _, platform := range append([]string{""}, Platforms[d.Engine]...) {
		for _, extension := range slices.Compact(extensionVersions) {
			t := Target{Version: version, Platform: platform, ExtensionVersion: extension, Standby: d.Requires.Role == Standby}
			if query := d.QueryFor(t); d.Requires.Unmet(t) == nil && !slices.Contains(queries, query) {
				queries = append(queries, query)
			}
		}
	}
	return queries
}

// Privilege is one of a PostgreSQL collector's grants: a role, or a privilege on an object.
type Privilege struct {
	// Name is a role's, or as in SELECT.
	Name string
	// Kind is TABLE, SEQUENCE, FUNCTION or SCHEMA, or "" for a role.
	Kind, Object string
}

var (
	rolePattern      = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	privilegePattern = regexp.MustCompile(`(?i)^(?:(SELECT) ON (?:(TABLE|SEQUENCE) )?|(EXECUTE) ON (FUNCTION) |(USAGE) ON (SCHEMA) )((?:[\w$.]|"[^"\n]+")+(?:\([\w ,.\[\]]*\))?)$`)
)

// ParsePrivilege reads what stands between GRANT and TO.
func ParsePrivilege(grant string) (p Privilege, ok bool) {
	match := privilegePattern.FindStringSubmatch(grant)
	if match == nil {
		return Privilege{Name: grant}, rolePattern.MatchString(grant)
	}
	p = Privilege{strings.ToUpper(match[1] + match[3] + match[5]), strings.ToUpper(cmp.Or(match[2]+match[4]+match[6], "TABLE")), match[7]}
	return p, (p.Kind == "FUNCTION") == strings.HasSuffix(p.Object, ")")
}
