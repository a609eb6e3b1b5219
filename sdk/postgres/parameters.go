package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/sdk"
)

var paramOIDs = map[schemas.Type]uint32{
	schemas.Bool: pgtype.BoolOID, schemas.Int64: pgtype.Int8OID, schemas.Timestamp: pgtype.TimestampOID, schemas.TimestampTZ: pgtype.TimestamptzOID,
}

func (q *query) values(run *sdk.Run) [][]byte {
	values := make([][]byte, len(q.params))
	for i, p := range q.params {
		switch v := run.Parameter(p).(type) {
		case time.Time:
			values[i] = v.AppendFormat(nil, rows.UTCLayout) // a timestamp parameter ignores the Z
		case int64:
			values[i] = strconv.AppendInt(nil, v, 10)
		case bool:
			values[i] = strconv.AppendBool(nil, v)
		}
	}
	return values
}

// number is the n of a parameter's $n. The host refuses an unknown parameter before any run.
func (q *query) number(name string) int {
	return 1 + slices.IndexFunc(q.params, func(c sdk.Column) bool { return c.Name == name })
}

// spell writes the query with $n for each use of an @parameter, or with what instead holds for that use.
func (q *query) spell(instead map[int]string) string {
	var sql strings.Builder
	at := 0
	for use, p := range q.scanned.Parameters {
		sql.WriteString(q.Query[at:p.Start] + " " + cmp.Or(instead[use], "$"+strconv.Itoa(q.number(p.Name))))
		at = p.End
	}
	return sql.String() + q.Query[at:]
}

// spellForZones keeps the session's zone from shifting an instant that meets a value without a zone,
// which would miss rows. The zone itself stays, since the query may select the server's wall clock.
func (q *query) spellForZones(ctx context.Context, conn *pgconn.PgConn, zonelessStamp bool) (string, error) {
	instead := map[int]string{}
	for use, p := range q.scanned.Parameters {
		n := q.number(p.Name)
		if q.params[n-1].Type != schemas.TimestampTZ {
			continue
		}
		meets, err := q.typeMet(ctx, conn, use)
		if err != nil {
			return "", err
		}
		switch zoneless := meets == pgtype.TimestampOID || meets == pgtype.DateOID; {
		case zonelessStamp && (zoneless || meets == 0):
			instead[use] = fmt.Sprintf("($%d AT TIME ZONE 'UTC')", n)
		case zonelessStamp:
			// It meets an instant here, but may go on to meet the column. The earlier reading serves both.
			instead[use] = fmt.Sprintf("least($%[1]d, ($%[1]d AT TIME ZONE 'UTC')::timestamptz)", n)
		case zoneless:
			// The stamp is computed, from UTC or from the server's wall clock. Again the earlier serves both.
			instead[use] = fmt.Sprintf("least($%[1]d AT TIME ZONE 'UTC', $%[1]d::timestamp)", n)
		}
	}
	return q.spell(instead), nil
}

// typeMet is the type that the server would give one use of a parameter, or 0 if it cannot tell.
func (q *query) typeMet(ctx context.Context, conn *pgconn.PgConn, use int) (uint32, error) {
	if err := conn.Exec(ctx, "SAVEPOINT untyped").Close(); err != nil {
		return 0, err
	}
	untyped := len(q.params)
	description, err := conn.Prepare(ctx, "", q.spell(map[int]string{use: "$" + strconv.Itoa(untyped+1)}), q.paramOIDs)
	if strings.HasPrefix(SQLState(err), "42") { // as in @since - interval '1 minute'
		return 0, conn.Exec(ctx, "ROLLBACK TO untyped").Close()
	} else if err != nil {
		return 0, err
	}
	return description.ParamOIDs[untyped], nil
}
