package sqlservertest

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
)

// Catalog holds the type of each column of the system objects, as in "sys.databases.name": "sysname".
type Catalog map[string]string

// ReadCatalog reads a file whose lines start with an object, a column and a type, between tabs.
func ReadCatalog(path string) (Catalog, error) {
	content, err := os.ReadFile(path)
	catalog := Catalog{}
	for line := range strings.Lines(string(content)) {
		if fields := strings.Split(line, "\t"); len(fields) > 2 && fields[2] != "" {
			catalog[fields[0]+"."+fields[1]] = fields[2]
		}
	}
	return catalog, err
}

// column is an item of a SELECT list. Its type is the responder's name for it, or "" where the SQL does not show it.
type column struct{ name, sqlType string }

var (
	commentOrString = regexp.MustCompile(`--.*|'[^']*'|/\*(?s:.*?)\*/`)
	listPattern     = regexp.MustCompile(`(?s)^\s*(?:DISTINCT\s+)?(?:TOP\s*\(_*\)(?:\s+WITH TIES)?)?(.*?)(?:\bFROM\b|\bUNION\b|;|\)_|$)`)
	namedPattern    = regexp.MustCompile(`(?s)^(?:(.*?)\s+AS\s+|(?:\w+\.)?)\[?(\w+)\]?$`)
	castPattern     = regexp.MustCompile(`(?s)^(?:TRY_)?(?:CAST\(.*\bAS\s+(\w+(?:\([^)]*\))?)\s*\)|CONVERT\(\s*(\w+(?:\([^)]*\))?)\s*,.*\))$`)
	oneCallPattern  = regexp.MustCompile(`^\w+\(_*\)$`)
	sourcePattern   = regexp.MustCompile(`^(?:(\w+)\.)?\[?(\w+)\]?$`)
	objectPattern   = regexp.MustCompile(`\b((?:sys|msdb\.dbo)\.\w+)(?:\((?:[^()]|\([^()]*\))*\))?(?:\s+AS\s+(\w+))?`)
)

// flatten hides what is inside parentheses, so that patterns see the outermost level alone. Positions stay as they were.
func flatten(sql string) string {
	flat, depth := []byte(sql), 0
	for i, c := range flat {
		if c == ')' {
			depth--
		}
		if depth > 0 {
			flat[i] = '_'
		}
		if c == '(' {
			depth++
		}
	}
	return string(flat)
}

// columns reads the SELECT list that follows a tag. A type is that of an outer CAST, or the catalog's for a plain column.
func (c Catalog) columns(batch, tag string) (columns []column) {
	_, sql, _ := strings.Cut(batch, "/* tidemark:"+tag+" */")
	sql = commentOrString.ReplaceAllString(sql, " ")
	flat := flatten(sql)
	list := listPattern.FindStringSubmatchIndex(flat)
	at := list[2]
	for flatItem := range strings.SplitSeq(flat[list[2]:list[3]], ",") {
		item := strings.TrimSpace(sql[at : at+len(flatItem)])
		at += len(flatItem) + 1
		named := namedPattern.FindStringSubmatchIndex(strings.TrimSpace(flatItem))
		if named == nil {
			panic(fmt.Sprintf("sqlservertest: in the statement %s, %q needs a name", tag, item))
		}
		expression := item
		if named[2] >= 0 {
			expression = item[:named[3]]
		}
		columns = append(columns, column{item[named[4]:named[5]], responderType(c.typeOf(expression, sql))})
	}
	return columns
}

func (c Catalog) typeOf(expression, sql string) string {
	if cast := castPattern.FindStringSubmatch(expression); cast != nil && oneCallPattern.MatchString(flatten(expression)) {
		return cmp.Or(cast[1], cast[2])
	}
	source := sourcePattern.FindStringSubmatch(expression)
	if source == nil {
		return ""
	}
	// A derived table's column is taken to be the one of that name in an object that the statement reads.
	var anywhere string
	for _, object := range objectPattern.FindAllStringSubmatch(sql, -1) {
		sqlType := c[object[1]+"."+source[2]]
		if object[2] == source[1] && sqlType != "" {
			return sqlType
		}
		anywhere = cmp.Or(anywhere, sqlType)
	}
	if regexp.MustCompile(`\bAS ` + source[2] + `\b`).MatchString(sql) {
		return "" // it is computed further in
	}
	return anywhere
}

// responderType is the type that the driver hands over in the same way as a type of SQL Server.
func responderType(sqlType string) string {
	name, size, sized := strings.Cut(strings.ReplaceAll(strings.TrimSuffix(sqlType, "?"), " ", ""), "(")
	switch name {
	case "sysname", "char", "nchar", "varchar", "string", "xml", "ntext":
		return "nvarchar"
	case "binary", "timestamp":
		return "varbinary"
	case "smalldatetime":
		return "datetime"
	case "decimal", "numeric":
		if !sized {
			size = "18,0)"
		} else if !strings.Contains(size, ",") {
			size = strings.Replace(size, ")", ",0)", 1)
		}
		return "decimal(" + size
	}
	return name
}
