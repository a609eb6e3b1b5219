package schemas

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	versionPattern   = regexp.MustCompile(`^\d{1,9}(\.\d{1,9})*$`)
	pgVersionPattern = regexp.MustCompile(`^\d{1,2}(\.\d{1,2})?$`)
	extensionPattern = regexp.MustCompile(`^[\w-]+$`)
	// What stands between GRANT and TO holds no second statement.
	tsqlGrantPattern = regexp.MustCompile(`^[^;\r\n]+$`)
)

func (c *checker) requires() {
	r := c.d.Requires
	c.version("requires.version", r.Version)
	switch roles := []string{Primary, Standby}; {
	case r.Role == "":
	case c.d.Engine != PostgreSQL:
		c.refuse("requires.role engine", "only a PostgreSQL server has one role; remove it, and test the replica's role in the query")
	case !slices.Contains(roles, r.Role):
		c.refuse("requires.role", "unknown role %.80q; %s", r.Role, Suggest(r.Role, roles))
	}
	switch {
	case r.Extension == "":
	case c.d.Engine != PostgreSQL:
		c.refuse("requires.extension engine", "only PostgreSQL has extensions; remove it")
	case !extensionPattern.MatchString(r.Extension):
		c.refuse("requires.extension", "%.80q is not an extension's name; write one such as pg_buffercache", r.Extension)
	}
	c.each("requires.only_on", r.OnlyOn, c.platform)
	c.each("requires.not_on", r.NotOn, c.platform)
	c.each("requires.grants", r.Grants, c.grant)
	c.each("requires.optional_grants", r.OptionalGrants, c.grant)
}

func (c *checker) each(field string, values []string, check func(field, value string)) {
	for i, value := range values {
		check(fmt.Sprintf("%s[%d]", field, i), value)
	}
}

func (c *checker) version(field, version string) {
	switch {
	case version == "":
	case c.d.Engine == SQLServer && !slices.Contains(sqlServerVersions, version):
		c.refuse(field, "%.80q is not a version of SQL Server; use one of: %s", version, strings.Join(sqlServerVersions, ", "))
	case c.d.Engine == PostgreSQL && !pgVersionPattern.MatchString(version):
		c.refuse(field, "%.80q is not a version of PostgreSQL; write the oldest that will do, such as 16", version)
	}
}

func (c *checker) platform(field, platform string) {
	if known := Platforms[c.d.Engine]; !hasFold(known, platform) {
		c.refuse(field, "unknown platform %.80q; %s", platform, Suggest(platform, known))
	}
}

func (c *checker) grant(field, grant string) {
	if _, ok := ParsePrivilege(grant); c.d.Engine == PostgreSQL && !ok {
		c.refuse(field, "%.80q is neither a role nor a privilege; write one such as pg_monitor, SELECT ON app.orders, USAGE ON SCHEMA app "+
			"or EXECUTE ON FUNCTION app.f(text), in quotes if it holds a comma", grant)
	} else if !tsqlGrantPattern.MatchString(grant) {
		c.refuse(field, "%.80q is not one permission; write one such as VIEW SERVER STATE", grant)
	}
}

func (c *checker) variants() {
	const most = 50
	if len(c.d.Variants) > most {
		c.refuse("variants", "%d variants is over the limit of %d; split the collector", len(c.d.Variants), most)
		return
	}
	c.partUses("query", c.d.Query, c.d.partNames())
	for i, v := range c.d.Variants {
		field := fmt.Sprintf("variants[%d]", i)
		c.conditions(field, v)
		if strings.TrimSpace(v.Query) == "" && len(v.Parts) == 0 {
			c.refuse(field, "it changes nothing; give it a query or parts")
		} else if earlier := slices.IndexFunc(c.d.Variants[:i], v.hiddenBy); earlier >= 0 {
			c.refuse(field, "it is never used, since variants[%d] fits every server that it fits; put the newest version first", earlier)
		}
		c.partUses(field+".query", v.Query, c.d.partNames())
		c.parametersIn(field+".query", v.Query)
		for _, name := range slices.Sorted(maps.Keys(v.Parts)) {
			if name == schemaPart || !partPattern.MatchString("{{"+name+"}}") {
				c.refuse(field+".parts", "%.80q cannot name a part; use letters, digits and _, and quote SQL that holds a comma", name)
			}
			c.partUses(field+".parts."+name, v.Parts[name], []string{schemaPart})
			c.parametersIn(field+".parts."+name, v.Parts[name])
		}
	}
}

func (c *checker) conditions(field string, v Variant) {
	c.version(field+".version", v.Version)
	if v.On != "" {
		c.platform(field+".on", v.On)
	}
	switch {
	case v.ExtensionVersion == "":
	case c.d.Requires.Extension == "":
		c.refuse(field+".extension_version", "the collector requires no extension; name it in requires.extension")
	case !versionPattern.MatchString(v.ExtensionVersion):
		c.refuse(field+".extension_version", "%.80q is not a version; write the oldest that will do, such as 1.9", v.ExtensionVersion)
	}
}

// hiddenBy reports whether an earlier variant gives all that v does, on every server that v fits.
func (v Variant) hiddenBy(earlier Variant) bool {
	for name := range v.Parts {
		if _, gives := earlier.Parts[name]; !gives {
			return false
		}
	}
	oldest := Target{Version: cmp.Or(v.Version, "0"), ExtensionVersion: cmp.Or(v.ExtensionVersion, "0"), Platform: v.On}
	return (v.Query == "" || earlier.Query != "") && earlier.fits(oldest)
}

func (c *checker) partUses(field, sql string, known []string) {
	for _, use := range partPattern.FindAllString(sql, -1) {
		if name := partName(use); len(known) > 0 && !slices.Contains(known, name) {
			c.refuse(field, "unknown part %s; %s", use, Suggest(name, known))
			return
		}
	}
}

// parametersIn checks some SQL as the query itself is checked.
func (c *checker) parametersIn(field, sql string) {
	with := *c.d
	with.Query = sql
	inner := checker{d: &with}
	inner.query()
	for _, fault := range inner.faults {
		c.faults = append(c.faults, c.d.Fault(fault.Message, field))
	}
}
