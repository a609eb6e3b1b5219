package postgresql

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/sqltext"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres"
)

//go:embed pg_statement_stats_text.sql
var statementTextSQL string

// statementStats adds to pg_statement_stats.yaml the texts that the store lacks and an epoch for each entry.
func statementStats(d sdk.Declaration) sdk.Collector {
	c := postgres.EditedCollector(d, editStatements,
		sdk.Column{Name: "by_this_login", Type: schemas.Bool}, sdk.Column{Name: "dealloc", Type: schemas.Int64},
		sdk.Column{Name: "stats_reset", Type: schemas.TimestampTZ}, sdk.Column{Name: "started", Type: schemas.TimestampTZ},
		sdk.Column{Name: "now", Type: schemas.TimestampTZ})
	counters := c.Statements
	c.Statements = func(version string) []sdk.Statement {
		return append(counters(version), sdk.Statement{Name: d.Name + "_text", SQL: inSchema(statementTextSQL, "public")})
	}
	// Each database that a collector visits would otherwise take a few of the extension's entries.
	c.Grants = append(c.Grants, sdk.Grant{SQL: "ALTER ROLE {login} SET pg_stat_statements.track = 'none'", Optional: true})
	return c
}

func inSchema(sql, schema string) string {
	return postgres.Tagged(strings.ReplaceAll(sql, "{{schema}}", schema))
}

type statementState struct {
	Sightings sightings
	Dealloc   int64
	// Ours says, for each entry of this login, whether Tidemark sent it. The login may be an application's too.
	Ours map[int64]bool
}

func entryKey(user, database, id int64) int64 { return sdk.Hash(fmt.Sprint(user, database, id)) }

func editStatements(ctx context.Context, run *sdk.Run, result *postgres.Result) (err error) {
	var state statementState
	loadState(run.State, &state)
	if result.Len() == 0 { // after a reset
		state.Sightings.end()
		run.State, err = saveState(state)
		return err
	}
	dealloc, reset := result.Column("dealloc").Word(0), result.Column("stats_reset").Word(0)
	if len(run.State) > 0 && reset == state.Sightings.Reset && dealloc > state.Dealloc {
		run.Warnf("pg_stat_statements was full and dropped its least used entries %d times, with their latest calls; raise pg_stat_statements.max", dealloc-state.Dealloc)
	}
	state.Dealloc = dealloc

	users, databases, ids, byThisLogin := result.Column("userid"), result.Column("dbid"), result.Column("query_id"), result.Column("by_this_login")
	keys, ours := make([]int64, result.Len()), map[int64]bool{}
	var wanted []int64
	for row := range keys {
		id := ids.Word(row)
		keys[row] = entryKey(users.Word(row), databases.Word(row), id)
		isOurs, judged := state.Ours[keys[row]]
		if judged {
			ours[keys[row]] = isOurs
		}
		if !isOurs && !run.Holds("query_text", id) || !judged && byThisLogin.Word(row) == 1 {
			wanted = append(wanted, id)
		}
	}
	texts, err := readTexts(ctx, run, wanted)
	if err != nil {
		return err
	}

	sent := map[int64]bool{}
	result.Rewrite("query_text", func(into *rows.Vector, row int) {
		text, found := texts[keys[row]]
		if found && byThisLogin.Word(row) == 1 {
			ours[keys[row]] = postgres.IsTagged(text)
		}
		if id := ids.Word(row); found && !ours[keys[row]] && !sent[id] {
			sent[id] = true
			into.AppendString(sqltext.Mask(text))
		} else {
			into.AppendNull()
		}
	})
	result.Omit, state.Ours = func(row int) bool { return ours[keys[row]] }, ours

	state.Sightings.begin(result.Column("now").Word(0), result.Column("started").Word(0), reset)
	if result.Column("stats_since").HasNulls() {
		toplevel := result.Column("toplevel")
		result.Rewrite("stats_since", func(into *rows.Vector, row int) {
			if epoch := state.Sightings.epoch(keys[row] ^ toplevel.Word(row)); epoch != 0 {
				into.AppendWord(epoch)
			} else {
				into.AppendNull()
			}
		})
	}
	state.Sightings.end()
	run.State, err = saveState(state)
	return err
}

// readTexts gives the text of each entry that has one of some query ids.
func readTexts(ctx context.Context, run *sdk.Run, ids []int64) (map[int64]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	texts := map[int64]string{}
	err := postgres.ReadTarget(ctx, run, func(conn *pgx.Conn, target schemas.Target) error {
		var user, database, id int64
		var text string
		found, _ := conn.Query(ctx, inSchema(statementTextSQL, target.ExtensionSchema), slices.Compact(slices.Sorted(slices.Values(ids))))
		_, err := pgx.ForEachRow(found, []any{&user, &database, &id, &text}, func() error {
			texts[entryKey(user, database, id)] = text
			return nil
		})
		return err
	})
	// One text that does not convert to this database's encoding fails them all, and must not cost the counters.
	if code := postgres.SQLState(err); code == "22021" || code == "22P05" {
		run.Warnf("statement texts could not be read, since one is not valid in this database's encoding; connect to a UTF8 or SQL_ASCII database")
		return texts, nil
	}
	return texts, err
}
