package config

import (
	"regexp"
	"strings"

	"github.com/tidemark/tidemark/schemas"
)

var (
	schemePattern     = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)
	sqlServerPattern  = regexp.MustCompile(`(?i)(^|;|^odbc:)\s*(server|data source|address|addr|network address)\s*=`)
	postgreSQLPattern = regexp.MustCompile(`(^|\s)(host|hostaddr|dbname|service|user|port)\s*=`)
)

// SchemeOf is a URL's scheme in lower case, or "".
func SchemeOf(url string) string {
	if match := schemePattern.FindStringSubmatch(url); match != nil {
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
