package sqlserver

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/sqltext"
	"github.com/tidemark/tidemark/sdk"
	mssql "github.com/tidemark/tidemark/sdk/sqlserver"
)

//go:embed schema_objects.sql
var schemaObjectsSQL string

type schemaObject struct {
	DatabaseName   string    `doc:"The database."`
	SchemaName     string    `doc:"The object's schema."`
	ObjectName     string    `doc:"The table or view."`
	ObjectID       int64     `doc:"Its id in the database."`
	TypeDesc       string    `doc:"USER_TABLE or VIEW."`
	CreateDate     time.Time `tidemark:",timestamp" doc:"When it was created, by the server's wall clock."`
	ModifyDate     time.Time `tidemark:",timestamp" doc:"When it was last altered, by the server's wall clock. Rebuilding an index counts."`
	LastSeenTime   time.Time `doc:"The last run that found this version. It stops when the object is changed, renamed or dropped."`
	DefinitionHash int64     `doc:"Tells this version from the object's others."`
	Definition     *string   `tidemark:",once_per=definition_hash" doc:"A line for each column, index and constraint, and a view's text. It is for comparing, not for running."`
}

// Each run renews the row of every current version, so that retention removes only those that have been replaced.
var schemaObjects = builtin[schemaObject]{
	Declaration: sdk.Declaration{
		Name: "schema_objects", Description: "Each version of the definition of each table and view. It polls the catalog, so it misses a version that comes and goes between two runs.",
		Kind: sdk.Upserts, Interval: 6 * time.Hour, Timeout: 5 * time.Minute, Retention: 90 * 24 * time.Hour,
		PerDatabase: "database_name", Key: []string{"schema_name", "object_name", "definition_hash"},
		Watermark: sdk.Watermark{Column: "last_seen_time"},
		Requires:  schemas.Requires{Grants: []string{"VIEW ANY DEFINITION"}},
	},
	statements: func(mssql.Detail) []sdk.Statement {
		return []sdk.Statement{mssql.Statement("schema_objects", schemaObjectsSQL)}
	},
	collect: collectSchemaObjects,
}

// The parts of a definition, as the statement numbers them.
const (
	columnPart = iota + 1
	indexPart
	foreignKeyPart
	checkPart
)

type definitionPart struct {
	schemaObject
	Part, MaxLength, Digits, Scale int64
	PartName, Detail, Item         string
}

func collectSchemaObjects(ctx context.Context, s server, run *sdk.Run, rows *sdk.Rows[schemaObject]) error {
	var parts []definitionPart // of one object
	send := func() error {
		if len(parts) == 0 {
			return nil
		}
		object, definition := parts[0].schemaObject, definitionOf(parts)
		object.DatabaseName, object.LastSeenTime, object.DefinitionHash = run.Database, s.Now, sdk.Hash(definition)
		if !run.Holds("definition", object.DefinitionHash) {
			object.Definition = &definition
		}
		parts = parts[:0]
		return rows.Add(object)
	}
	err := s.Query(ctx, schemaObjectsSQL, func(result *mssql.Rows) error {
		return mssql.Each(result, func(part definitionPart) (err error) {
			if len(parts) > 0 && parts[0].ObjectID != part.ObjectID {
				err = send()
			}
			parts = append(parts, part)
			return err
		})
	})
	if err != nil {
		return err
	}
	return send()
}

// definitionOf masks each line by itself, since a mask hides all that follows it.
func definitionOf(parts []definitionPart) string {
	var lines, items []string
	for i, p := range parts {
		if items = append(items, p.Item); i+1 < len(parts) && parts[i+1].Part == p.Part && parts[i+1].PartName == p.PartName {
			continue
		}
		name, line := "["+strings.ReplaceAll(p.PartName, "]", "]]")+"]", strings.TrimSpace(p.Detail)
		switch p.Part {
		case columnPart:
			line = fmt.Sprintf("COLUMN %s %s%s", name, p.columnType(), maskedDefault(p))
		case indexPart:
			line = fmt.Sprintf("INDEX %s (%s) %s", name, strings.Join(items, ", "), line)
		case foreignKeyPart:
			line = fmt.Sprintf("FOREIGN KEY %s (%s) %s", name, strings.Join(items, ", "), line)
		case checkPart:
			line = fmt.Sprintf("CHECK %s %s", name, line)
		}
		lines, items = append(lines, sqltext.Mask(line)), nil
	}
	return strings.Join(lines, "\n")
}

// maskedDefault hides the default of a column that is named for a credential.
func maskedDefault(p definitionPart) string {
	attributes, value, _ := strings.Cut(p.Detail, " DEFAULT ")
	if assignment := p.PartName + " = " + value; strings.Contains(value, "'") && sqltext.Mask(assignment) != assignment {
		return attributes + " DEFAULT ***"
	}
	return p.Detail
}

func (p definitionPart) columnType() string {
	switch p.Item {
	case "char", "varchar", "binary", "varbinary", "nchar", "nvarchar":
		if p.MaxLength < 0 {
			return p.Item + "(max)"
		} else if p.Item[0] == 'n' { // whose length is in bytes too
			return fmt.Sprintf("%s(%d)", p.Item, p.MaxLength/2)
		}
		return fmt.Sprintf("%s(%d)", p.Item, p.MaxLength)
	case "decimal", "numeric":
		return fmt.Sprintf("%s(%d,%d)", p.Item, p.Digits, p.Scale)
	case "time", "datetime2", "datetimeoffset":
		return fmt.Sprintf("%s(%d)", p.Item, p.Scale)
	}
	return p.Item
}
