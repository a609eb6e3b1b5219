package sqlserver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/tidemark/tidemark/sdk"
)

// Rows is the results of a batch. [Each], [One] and [Rows.Copy] each read the next one.
type Rows struct {
	ctx     context.Context
	results *mssql.Rows
	names   []string
	types   []string
	values  []driver.Value
	ended   bool  // the server has sent everything
	err     error // of the driver or the server
}

func (r *Rows) describe() {
	r.names = r.results.Columns()
	r.types, r.values = make([]string, len(r.names)), make([]driver.Value, len(r.names))
	for i := range r.types {
		r.types[i] = r.results.ColumnTypeDatabaseTypeName(i)
	}
}

// next reads a row of the current result. At the result's end it moves to the next result and returns false.
func (r *Rows) next() bool {
	if r.ended || r.err != nil {
		return false
	}
	err := r.ctx.Err()
	if err == nil {
		err = r.results.Next(r.values)
	}
	switch {
	case err == nil:
		return true
	case err != io.EOF: //nolint:errorlint // a wrapped EOF is a lost connection
		r.err = err
	case r.results.NextResultSet() == nil:
		r.describe()
	default:
		r.ended = true
	}
	return false
}

func (r *Rows) drain() {
	for !r.ended && r.err == nil {
		r.next()
	}
}

// expectResult fails unless a result is waiting to be read.
func (r *Rows) expectResult() error {
	if r.err == nil && r.ended {
		return sdk.Errorf(sdk.Data, "the query returned no result; end it with a SELECT")
	}
	return r.err
}

// Each calls use with each row of the next result, as the struct T.
//
// A column goes to the field of its name, whatever the letter case and underscores; other fields stay zero.
// A field is a bool, int64, float64, string, []byte or time.Time, which take NULL as zero, or a [sql.Scanner]
// such as [sql.Null]. A time without an offset shows its wall clock in UTC.
func Each[T any](rows *Rows, use func(T) error) error {
	if err := rows.expectResult(); err != nil {
		return err
	}
	var row T
	fields := make([]any, len(rows.names))
	for i, name := range rows.names {
		field := reflect.ValueOf(&row).Elem().FieldByNameFunc(func(field string) bool {
			return strings.EqualFold(field, strings.ReplaceAll(name, "_", ""))
		})
		if !field.CanSet() {
			return fmt.Errorf("%T has no field for the result's column %q", row, name)
		}
		fields[i] = field.Addr().Interface()
	}
	for rows.next() {
		for i, value := range rows.values {
			if raw, ok := value.([]byte); ok && rows.types[i] == guidType {
				value = guidText(raw)
			}
			if err := scan(fields[i], value); err != nil {
				return sdk.Errorf(sdk.Data, "the result's column %q: %w", rows.names[i], err)
			}
		}
		if err := use(row); err != nil {
			return err
		}
	}
	return rows.err
}

// One is [Each] for a result of at most one row. Without a row it returns the zero T.
func One[T any](rows *Rows) (row T, err error) {
	err = Each(rows, func(only T) error {
		row = only
		return nil
	})
	return row, err
}

func scan(field, value any) error {
	switch field := field.(type) {
	case sql.Scanner:
		return field.Scan(value)
	case *bool:
		return scanInto(field, value)
	case *int64:
		return scanInto(field, value)
	case *float64:
		return scanInto(field, value)
	case *string:
		return scanInto(field, value)
	case *[]byte:
		return scanInto(field, value)
	case *time.Time:
		return scanInto(field, value)
	}
	return errors.New("its field has a type that cannot be filled")
}

func scanInto[T any](field *T, value any) error {
	if same, ok := value.(T); ok { // the driver makes each value afresh
		*field = same
		return nil
	}
	var converted sql.Null[T]
	err := converted.Scan(value)
	*field = converted.V
	return err
}
