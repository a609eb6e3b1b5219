package storage

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// ledger reads and writes a small table of the alerts' as values of T.
type ledger[T any] struct {
	name   string
	fields func(*T) []field
}

// field is a column and a pointer to its value.
type field struct {
	column string
	value  any
}

// stored is a field's type and value in the store. A zero time is NULL, and a list of names one text.
func (f field) stored() (schemas.Type, any) {
	switch value := f.value.(type) {
	case *int64:
		return schemas.Int64, *value
	case *bool:
		return schemas.Bool, *value
	case *[]string:
		return schemas.Text, strings.Join(*value, " ")
	case *map[string]time.Time:
		encoded, _ := json.Marshal(*value) // the times are the host's own
		return schemas.Text, string(encoded)
	case **float64:
		if *value == nil {
			return schemas.Float64, nil
		}
		return schemas.Float64, **value
	case *time.Time:
		if value.IsZero() {
			return schemas.TimestampTZ, nil
		}
		return schemas.TimestampTZ, *value
	}
	return schemas.Text, *f.value.(*string)
}

// target is what a field is scanned into.
func (f field) target() any {
	switch value := f.value.(type) {
	case *time.Time:
		return scanner(func(stored any) { at, _ := stored.(time.Time); *value = at.UTC() })
	case *[]string:
		return scanner(func(stored any) { *value = strings.Fields(fmt.Sprint(stored)) })
	case *map[string]time.Time:
		return scanner(func(stored any) {
			*value = nil
			_ = json.Unmarshal(fmt.Append(nil, stored), value) // without them, one cooldown ends early
		})
	}
	return f.value
}

type scanner func(any)

func (s scanner) Scan(value any) error { s(value); return nil }

func (l ledger[T]) batch(records ...T) *rows.Batch {
	var columns []schemas.Column
	for _, f := range l.fields(new(T)) {
		t, _ := f.stored()
		columns = append(columns, schemas.Column{Name: f.column, Type: t})
	}
	b := rows.NewBatch(columns)
	for i := range records {
		for c, f := range l.fields(&records[i]) {
			_, value := f.stored()
			_ = b.Vectors[c].Append(value) // the column has the value's own type
		}
	}
	return b
}

func (l ledger[T]) add(ctx context.Context, c session, records ...T) error {
	if len(records) == 0 {
		return nil
	}
	return c.append(ctx, l.name, Segment{Batch: l.batch(records...)})
}

// exec runs a statement that has the records as [Incoming].
func (l ledger[T]) exec(ctx context.Context, c session, sql string, records ...T) (int64, error) {
	return c.exec(ctx, Statement{SQL: sql, Incoming: l.batch(records...)})
}

// read selects from the table, with the clauses that follow its name.
func (l ledger[T]) read(ctx context.Context, c session, clauses string) ([]T, error) {
	return l.query(ctx, c, clauses, nil)
}

func (l ledger[T]) query(ctx context.Context, c session, clauses string, incoming *rows.Batch) (records []T, err error) {
	var record T
	fields := l.fields(&record)
	into := make([]any, len(fields))
	for i, f := range fields {
		into[i] = f.target()
	}
	sql := "SELECT " + joinEach(fields, ", ", func(f field) string { return Quote(f.column) }) + " FROM " + l.name + " " + clauses
	err = c.scan(ctx, Statement{SQL: sql, Incoming: incoming}, into, func() error { records = append(records, record); return nil })
	return records, err
}

// transact commits what use does, unless it fails.
func (s *store) transact(ctx context.Context, use func(session) error) error {
	c, _, err := s.begin(ctx, nil)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := use(c); err != nil {
		return err
	}
	return c.Commit(ctx)
}
