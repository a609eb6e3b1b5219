package sqlservertest

import (
	"fmt"
	"time"

	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

// Table is a table in the schema dbo of every database. It has the primary key id, with statistics, and the column note.
type Table struct {
	Name    string
	Changed time.Time
	// NoteLength is the n of its nvarchar(n), and Rows its number of distinct ids.
	NoteLength, Rows int
	// Secret keeps the login from selecting from it.
	Secret bool
}

func tableAt(id int64, at time.Time) Table {
	return Table{Name: fmt.Sprint("table_", id), Changed: at, NoteLength: 10, Rows: 4}
}

func answerSchemaObjects(x exchange) error {
	x.result("object_id int", "schema_name nvarchar", "object_name nvarchar", "type_desc nvarchar", "create_date datetime", "modify_date datetime",
		"part int", "part_name nvarchar", "detail nvarchar", "item nvarchar", "max_length int", "digits int", "scale int")
	for i, t := range x.Tables {
		for _, part := range [][]any{
			{1, "id", " IDENTITY NOT NULL", "int", 4, 10, 0}, {1, "note", " NULL", "nvarchar", 2 * t.NoteLength, 0, 0},
			{2, "pk", "PRIMARY KEY CLUSTERED", "[id]", 0, 0, 0},
		} {
			x.Row(append([]any{i + 1, "dbo", t.Name, "USER_TABLE", datetime(x.Started, x.Zone), datetime(t.Changed, x.Zone)}, part...)...)
		}
	}
	return nil
}

func answerColumnStats(x exchange) error {
	x.result("schema_name nvarchar", "table_name nvarchar", "statistic_name nvarchar", "auto_created bit", "has_filter bit",
		"last_updated datetime2", "table_rows bigint", "rows_sampled bigint", "unreadable bit")
	for _, t := range x.Tables {
		if updated := datetime(t.Changed, x.Zone); t.Secret {
			x.Row("dbo", t.Name, "pk", false, false, nil, nil, nil, true)
		} else if !updated.Before(param[time.Time](x, "since")) {
			x.Row("dbo", t.Name, "pk", false, false, updated, t.Rows, t.Rows, false)
		}
	}
	return nil
}

func answerDensity(x exchange) error {
	for _, t := range x.Tables {
		if param[string](x, "schema_name") == "dbo" && param[string](x, "table_name") == t.Name && param[string](x, "statistic_name") == "pk" {
			x.result("density float", "average_length float", "column_names nvarchar")
			x.Row(float64(1/float32(t.Rows)), 4.0, "id")
			return nil
		}
	}
	return &tdstest.Error{Number: 2501, Message: "Cannot find a table or object with that name."}
}
