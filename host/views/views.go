// Package views is the store's built-in views: what a DBA asks first, as SQL that runs on both stores.
//
// A view is the file ENGINE/NAME.sql: a comment that says what it answers, a comment
// "-- reads: " with the tables and views that it needs, and one SELECT.
package views

import (
	"embed"
	"io/fs"
	"path"
	"strings"

	"github.com/tidemark/tidemark/storage"
)

//go:embed *
var files embed.FS

// All lists the views, by engine and name.
func All() (views []storage.View) {
	names, _ := fs.Glob(files, "*/*.sql") // the pattern is valid
	for _, name := range names {
		content, _ := files.ReadFile(name) // it is embedded
		description, rest, _ := strings.Cut(string(content), "\n")
		reads, sql, _ := strings.Cut(rest, "\n")
		views = append(views, storage.View{
			Name:        strings.TrimSuffix(path.Base(name), ".sql"),
			Description: strings.TrimSpace(strings.TrimPrefix(description, "--")),
			Reads:       strings.Fields(strings.ReplaceAll(strings.TrimPrefix(reads, "-- reads:"), ",", " ")),
			SQL:         strings.TrimSuffix(strings.TrimSpace(sql), ";"),
		})
	}
	return views
}
