package config

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/schemas"
)

var (
	schemePattern     = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)
	sqlServerPattern  = regexp.MustCompile(`(?i)(^|;|^odbc:)\s*(server|data source|address|addr|network address)\s*=`)
	postgreSQLPattern = regexp.MustCompile(`(^|\s)(host|hostaddr|dbname|service|user|port)\s*=`)
)

// SchemeOf is a URL's scheme in lower case, or "".
func SchemeOf(address string) string {
	if match := schemePattern.FindStringSubmatch(address); match != nil {
		return strings.ToLower(match[1])
	}
	return ""
}

// EngineOf is the engine whose key=value form a connection string has, or "".
func EngineOf(connString string) string {
	switch {
	case SchemeOf(connString) != "":
	case sqlServerPattern.MatchString(connString):
		return schemas.SQLServer
	case postgreSQLPattern.MatchString(connString):
		return schemas.PostgreSQL
	}
	return ""
}

// cutPassword takes the password out of a URL, if there is no doubt where it ends.
func cutPassword(address string) (bare, password string) {
	match := regexp.MustCompile(`^([^:]+://[^:/?]*):([^/?]*)@([^@]*)$`).FindStringSubmatch(address)
	if match == nil {
		return address, ""
	}
	unescaped, _ := url.PathUnescape(match[2]) // empty unless it is escaped so
	return match[1] + "@" + match[3], cmp.Or(unescaped, match[2])
}

// namesFor gives each address the shortest name that tells it from the others: its host's
// first label, or else with the domain, the port or instance, the database, and at last a number.
func namesFor(addresses []string) []string {
	place := regexp.MustCompile(`(?i)(?:://(?:[^/?]*@)?|\b(?:host|server|data source)\s*=\s*(?:tcp:)?)((\[.*?\]|[\d.]+\b|[\w-]+)[\w.-]*)([:\\,][\w\\,$]*)?(/[\w.-]+)?`)
	separators := regexp.MustCompile(`[^\w.]+`)
	choices, uses := make([][]string, len(addresses)), map[string]int{}
	for i, address := range addresses {
		parts := []string{cmp.Or(SchemeOf(address), "server")}
		if m := place.FindStringSubmatch(address); m != nil {
			parts = []string{m[2], m[1], m[1] + m[3], m[1] + m[3] + m[4]}
		}
		for _, part := range parts {
			if name := strings.ToLower(strings.Trim(separators.ReplaceAllString(part, "-"), "-.")); !slices.Contains(choices[i], name) {
				choices[i] = append(choices[i], name)
				uses[name]++
			}
		}
	}
	names := make([]string, len(addresses))
	for i, own := range choices {
		names[i] = fmt.Sprintf("%s-%d", own[0], i+1)
		if j := slices.IndexFunc(own, func(name string) bool { return name != "" && uses[name] == 1 }); j >= 0 {
			names[i] = own[j]
		}
	}
	return names
}
