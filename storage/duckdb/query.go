//go:build cgo

package duckdb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/duckdb/duckdb-go/v2"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/storage"
	"github.com/tidemark/tidemark/storage/internal/query"
)

func (b *backend) Query(ctx context.Context, sql string, into storage.Sink) error {
	return query.Run(ctx, b, sql, into)
}

func (b *backend) Ask(ctx context.Context, question storage.Question, into storage.Sink) error {
	return query.Ask(ctx, b, b.path, question, into) // `mcp` opens its file anew for each call
}

// pageSize is about how many bytes of a result are fetched at a time.
const pageSize = 16 << 20

// Read goes by way of a temporary table, which can spill to disk. The driver
// would hold the whole result in memory, where memory_limit does not count it.
func (s *session) Read(ctx context.Context, sql string, into *query.Result) error {
	return s.readOnly(ctx, func() error { return s.read(ctx, sql, into) })
}

func (s *session) readOnly(ctx context.Context, read func() error) error {
	s.inTransaction = true
	if _, err := s.conn.ExecContext(ctx, "BEGIN TRANSACTION READ ONLY"); err != nil {
		return s.classify(err)
	}
	return s.blame(read())
}

func (s *session) Answer(ctx context.Context, question query.Bound, into *query.Result) error {
	values := make([]driver.NamedValue, len(question.Values))
	for i, v := range question.Values {
		values[i] = driver.NamedValue{Ordinal: i + 1, Value: valueAt(v, 0)}
	}
	return s.readOnly(ctx, func() error {
		return s.conn.Raw(func(conn any) error {
			return answer(ctx, conn.(*duckdb.Conn), question, values, into)
		})
	})
}

// answer plans a question again only if a column needs a cast, since planning costs as much as running most.
func answer(ctx context.Context, conn *duckdb.Conn, question query.Bound, values []driver.NamedValue, into *query.Result) error {
	prepared, err := conn.PrepareContext(ctx, question.From("*"))
	if err != nil {
		return err
	}
	defer prepared.Close()
	statement := prepared.(*duckdb.Stmt)
	if columns, _, err := columnsOf(statement); err == nil && needsNoCast(statement, len(columns)) {
		into.Start(columns)
		page, err := statement.QueryContext(ctx, values)
		if err != nil {
			return err
		}
		return copyPage(page, into)
	}
	columns, casts, err := describe(ctx, conn, question.Shape)
	if err != nil {
		return err
	}
	into.Start(columns)
	return copyRows(ctx, conn, question.From(casts), values, into)
}

func needsNoCast(statement *duckdb.Stmt, columns int) bool {
	carried := []duckdb.Type{duckdb.TYPE_BOOLEAN, duckdb.TYPE_BIGINT, duckdb.TYPE_DOUBLE, duckdb.TYPE_VARCHAR, duckdb.TYPE_TIMESTAMP, duckdb.TYPE_TIMESTAMP_TZ}
	for i := range columns {
		if t, _ := statement.ColumnType(i); !slices.Contains(carried, t) {
			return false
		}
	}
	return true
}

func (s *session) read(ctx context.Context, sql string, into *query.Result) error {
	var columns []schemas.Column
	var casts string
	if err := s.conn.Raw(func(conn any) (err error) {
		columns, casts, err = describe(ctx, conn.(*duckdb.Conn), sql)
		return err
	}); err != nil {
		return err
	}
	if _, err := s.conn.ExecContext(ctx, "CREATE TEMPORARY TABLE _result AS SELECT "+casts+" FROM query($1)"+into.Limit(), sql); err != nil {
		if failure, ok := errors.AsType[*duckdb.Error](err); ok {
			failure.Msg, _, _ = strings.Cut(failure.Msg, "\n\nLINE 1: ") // it points into this statement, not the user's
			return failure
		}
		return err
	}
	into.Start(columns)
	var first, count, width int64
	measure := "SELECT coalesce(min(rowid), 0), count(*), coalesce(avg(" + widthSQL(into.Vectors) + "), 1)::bigint FROM _result"
	err := s.conn.QueryRowContext(ctx, measure).Scan(&first, &count, &width)
	for at, step := first, pageSize/max(width, 1)+1; err == nil && at < first+count; at += step {
		page := fmt.Sprintf("FROM _result WHERE rowid >= %d AND rowid < %d", at, at+step)
		err = s.conn.Raw(func(conn any) error { return copyRows(ctx, conn.(*duckdb.Conn), page, nil, into) })
	}
	return err
}

// widthSQL is about how many bytes a row of the temporary table takes.
func widthSQL(vectors []rows.Vector) string {
	terms := []string{strconv.Itoa(16 * len(vectors))}
	for i := range vectors {
		if length, ok := map[rows.Kind]string{rows.Text: "strlen", rows.Bytes: "octet_length"}[vectors[i].Kind]; ok {
			terms = append(terms, fmt.Sprintf("coalesce(%s(c%d), 0)", length, i))
		}
	}
	return strings.Join(terms, " + ")
}

// blame lets only DuckDB's own verdict mark the store as broken, never the words of a user's query.
func (s *session) blame(err error) error {
	if failure, ok := errors.AsType[*duckdb.Error](err); ok && (failure.Type == duckdb.ErrorTypeFatal || failure.Type == duckdb.ErrorTypeIO) {
		return s.classify(err)
	}
	return err
}

// describe gives a statement's columns, and a select list that casts each to the type that carries it.
func describe(ctx context.Context, conn *duckdb.Conn, sql string) (columns []schemas.Column, casts string, err error) {
	prepared, err := conn.PrepareContext(ctx, sql)
	if err != nil {
		return nil, "", err
	}
	defer prepared.Close()
	statement := prepared.(*duckdb.Stmt)
	if statement.NumInput() > 0 {
		return nil, "", query.ErrParameters
	}
	return columnsOf(statement)
}

func columnsOf(statement *duckdb.Stmt) (columns []schemas.Column, casts string, err error) {
	count, err := statement.ColumnCount()
	list := make([]string, count)
	for i := 0; err == nil && i < count; i++ {
		column := schemas.Column{Type: nearestType(statement, i)}
		column.Name, err = statement.ColumnName(i)
		value, carrier := fmt.Sprintf("#%d", i+1), column.Type
		if carrier == query.Number {
			carrier = schemas.Text
		}
		if t, _ := statement.ColumnType(i); t == duckdb.TYPE_FLOAT {
			value += "::text" // or 0.1 would gain the digits of its binary error
		}
		columns, list[i] = append(columns, column), fmt.Sprintf("CAST(%s AS %s) AS c%d", value, storage.SQLType(carrier), i)
	}
	return columns, strings.Join(list, ", "), err
}

func nearestType(statement *duckdb.Stmt, column int) schemas.Type {
	info, err := statement.ColumnTypeInfo(column)
	if err != nil { // a type that the driver does not know
		return schemas.Text
	}
	switch info.InternalType() {
	case duckdb.TYPE_BOOLEAN:
		return schemas.Bool
	case duckdb.TYPE_TINYINT, duckdb.TYPE_SMALLINT, duckdb.TYPE_INTEGER, duckdb.TYPE_BIGINT, duckdb.TYPE_UTINYINT, duckdb.TYPE_USMALLINT, duckdb.TYPE_UINTEGER:
		return schemas.Int64
	case duckdb.TYPE_UBIGINT, duckdb.TYPE_HUGEINT, duckdb.TYPE_UHUGEINT, duckdb.TYPE_BIGNUM:
		return query.Number
	case duckdb.TYPE_FLOAT, duckdb.TYPE_DOUBLE:
		return schemas.Float64
	case duckdb.TYPE_DECIMAL:
		digits := info.Details().(*duckdb.DecimalDetails)
		return schemas.DecimalOf(int(digits.Width), int(digits.Scale))
	case duckdb.TYPE_BLOB:
		return schemas.Bytes
	case duckdb.TYPE_TIMESTAMP, duckdb.TYPE_TIMESTAMP_S, duckdb.TYPE_TIMESTAMP_MS:
		return schemas.Timestamp
	case duckdb.TYPE_TIMESTAMP_TZ:
		return schemas.TimestampTZ
	}
	return schemas.Text
}

func copyRows(ctx context.Context, conn *duckdb.Conn, sql string, parameters []driver.NamedValue, into *query.Result) error {
	page, err := conn.QueryContext(ctx, sql, parameters)
	if err != nil {
		return err
	}
	return copyPage(page, into)
}

func copyPage(page driver.Rows, into *query.Result) error {
	defer page.Close()
	values := make([]driver.Value, len(into.Vectors))
	for {
		if err := page.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, value := range values {
			if err := appendResult(&into.Vectors[i], value); err != nil {
				return query.Misfit(&into.Vectors[i], err)
			}
		}
		if err := into.EndRow(); err != nil {
			return err
		}
	}
}

func appendResult(v *rows.Vector, value driver.Value) error {
	if decimal, ok := value.(duckdb.Decimal); ok {
		v.AppendDecimal(decimal128.FromBigInt(decimal.Value))
		return nil
	}
	return v.Append(value)
}
