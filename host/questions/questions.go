// Package questions holds what the dashboard, the command line and MCP ask of the store.
//
// Each question is one file, sql/ENGINE/NAME.sql, that runs on both stores: a line on what it
// answers, a line "-- reads: TABLES", and a SELECT. Engines answer the same name with the same
// columns where they can. A column's unit is the end of its name, and an id is text.
// Start at [Find] and [Request].
package questions

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/sqltext"
)

//go:embed sql
var files embed.FS

// AnyEngine is the engine of a question about the host's own tables.
const AnyEngine = "any"

// Question is one SELECT. Its parameters are those of a [Request].
type Question struct {
	Name        string   `json:"name"`
	Engine      string   `json:"engine"`
	Description string   `json:"description"`
	Reads       []string `json:"reads"`
	// Hourly says that the table which it reads first has a rollup that gives the same answer.
	Hourly bool   `json:"-"`
	SQL    string `json:"-"`

	// coarser is what the rollup is asked in place of SQL, where it lacks a column that tells the series apart.
	coarser string
	// newestFirst says that the end of a range may fill the answer.
	newestFirst bool
}

// Parameters lists the names that the SQL uses.
func (q *Question) Parameters() (names []string) {
	for _, p := range sqltext.Scan(q.SQL, sqltext.PostgreSQL).Parameters {
		if !slices.Contains(names, p.Name) {
			names = append(names, p.Name)
		}
	}
	return names
}

// All lists the questions by engine and name.
var All = sync.OnceValue(func() (all []Question) {
	names, _ := fs.Glob(files, "sql/*/*.sql") // the pattern is valid
	for _, name := range names {
		text, _ := files.ReadFile(name) // it is embedded
		all = append(all, parse(name, string(text)))
	}
	return all
})

func parse(file, text string) Question {
	q := Question{Name: strings.TrimSuffix(path.Base(file), ".sql"), Engine: path.Base(path.Dir(file))}
	description, rest, _ := strings.Cut(text, "\n")
	reads, sql, _ := strings.Cut(rest, "\n")
	reads, q.Hourly = strings.CutSuffix(strings.TrimSpace(reads), " (or its rollup)")
	q.Description, q.SQL = strings.TrimSpace(strings.TrimPrefix(description, "--")), sql
	q.Reads = strings.Split(strings.TrimPrefix(reads, "-- reads: "), ", ")
	return q
}

// For lists the questions that can be asked about a server of an engine.
func For(engine string) []Question {
	return slices.DeleteFunc(slices.Clone(All()), func(q Question) bool { return q.Engine != engine && q.Engine != AnyEngine })
}

// Find gives an engine's question of a name.
func Find(engine, name string) (Question, error) {
	var names []string
	for _, q := range For(engine) {
		if q.Name == name {
			return q, nil
		}
		names = append(names, q.Name)
	}
	return Question{}, fmt.Errorf("there is no question %.100q for the engine %q; %s", name, engine, schemas.Suggest(name, names))
}
