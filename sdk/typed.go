package sdk

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"
	"unsafe"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/rows"
)

// NewCollector makes a collector whose columns are the exported fields of the struct T.
//
// A field's column is its name in snake_case. Its type follows from the field's: bool, an
// integer, a float, string, []byte or time.Time (a timestamptz). A pointer or a sql.Null
// can be NULL. A tag changes the name or the type, or marks a counter or a text that is stored once.
// The tags doc and unit describe the column:
//
//	LocalAt time.Time `tidemark:",timestamp"` // the time's wall clock
//	Price   string    `tidemark:"cost,decimal(18,2)"`
//	Reads   int64     `tidemark:",counter" unit:"pages" doc:"Pages read."`
//	Plan    *string   `tidemark:",once_per=plan_hash"`
//	Scratch int       `tidemark:"-"`
func NewCollector[T any](d Declaration, collect func(context.Context, *Run, *Rows[T]) error) Collector {
	c := Collector{Declaration: d}
	var fields []field
	if t := reflect.TypeFor[T](); t.Kind() == reflect.Struct {
		c.Columns = nil
		fields = c.addFields(t, 0)
	} else {
		c.Faults = append(c.Faults, d.Fault(fmt.Sprintf("the row type %s is no struct; give each column a field", t), "columns"))
	}
	c.Collect = func(ctx context.Context, run *Run) error {
		return collect(ctx, run, &Rows[T]{run: run, fields: fields})
	}
	return c
}

// Rows takes a run's rows.
type Rows[T any] struct {
	run    *Run
	fields []field
	row    T // a copy here keeps the caller's row off the heap
}

// Add sends a row. After an error the run has failed: return it.
func (r *Rows[T]) Add(row T) error {
	r.row = row
	vectors := r.run.Vectors()
	for i := range r.fields {
		f := &r.fields[i]
		if err := f.write(&vectors[i], unsafe.Add(unsafe.Pointer(&r.row), f.offset)); err != nil {
			r.run.Misfit(i, err)
		}
	}
	return r.run.EndRow()
}

// writeFunc appends the value at p. Reading by address spares a row any reflection or allocation.
type writeFunc func(v *rows.Vector, p unsafe.Pointer) error

type field struct {
	offset uintptr
	write  writeFunc
}

var (
	wordBoundary = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})`)
	tagOption    = regexp.MustCompile(`[^,(]+(\([^)]*\))?`)
)

func (c *Collector) addFields(t reflect.Type, base uintptr) []field {
	var fields []field
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("tidemark"), ",")
		columnType, write := writerFor(f.Type)
		switch {
		case name == "-":
			continue
		case write == nil && f.Anonymous && f.Type.Kind() == reflect.Struct:
			fields = append(fields, c.addFields(f.Type, base+f.Offset)...)
			continue
		case !f.IsExported():
			continue
		case write == nil:
			c.Faults = append(c.Faults, c.Fault(fmt.Sprintf(
				"field %s has type %s, which no column can hold; use a bool, number, string, []byte or time.Time, or tag it `tidemark:\"-\"`", f.Name, f.Type), "columns"))
			continue
		case name == "":
			name = strings.ToLower(wordBoundary.ReplaceAllString(f.Name, "${1}${3}_${2}${4}"))
		}
		column := Column{Name: name, Type: columnType, Unit: f.Tag.Get("unit"), Description: f.Tag.Get("doc")}
		for _, option := range tagOption.FindAllString(options, -1) {
			if option = strings.TrimSpace(option); option == "counter" {
				column.Counter = true
			} else if hash, ok := strings.CutPrefix(option, "once_per="); ok {
				column.OncePer = hash
			} else {
				column.Type = schemas.Type(option)
			}
		}
		c.Columns, fields = append(c.Columns, column), append(fields, field{base + f.Offset, write})
	}
	return fields
}

func writerFor(t reflect.Type) (schemas.Type, writeFunc) {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return schemas.TimestampTZ, func(v *rows.Vector, p unsafe.Pointer) error { return v.ConvertTime(*(*time.Time)(p)) }
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return schemas.Bytes, writeBytes
	case kind == reflect.Pointer:
		return nullable(t.Elem(), func(p unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(p) })
	case kind == reflect.Struct && t.PkgPath() == "database/sql" && t.NumField() == 2 && t.Field(1).Name == "Valid":
		valid := t.Field(1).Offset
		return nullable(t.Field(0).Type, func(p unsafe.Pointer) unsafe.Pointer {
			if *(*bool)(unsafe.Add(p, valid)) {
				return p
			}
			return nil
		})
	}
	scalar := scalars[t.Kind()]
	return scalar.columnType, scalar.write
}

var scalars = map[reflect.Kind]struct {
	columnType schemas.Type
	write      writeFunc
}{
	reflect.Bool:    {schemas.Bool, func(v *rows.Vector, p unsafe.Pointer) error { return v.ConvertBool(*(*bool)(p)) }},
	reflect.String:  {schemas.Text, func(v *rows.Vector, p unsafe.Pointer) error { return v.ConvertString(*(*string)(p)) }},
	reflect.Float64: {schemas.Float64, func(v *rows.Vector, p unsafe.Pointer) error { return v.ConvertFloat(*(*float64)(p)) }},
	reflect.Float32: {schemas.Float64, func(v *rows.Vector, p unsafe.Pointer) error { return v.ConvertFloat(float64(*(*float32)(p))) }},
	reflect.Int:     {schemas.Int64, writeInt[int]},
	reflect.Int8:    {schemas.Int64, writeInt[int8]},
	reflect.Int16:   {schemas.Int64, writeInt[int16]},
	reflect.Int32:   {schemas.Int64, writeInt[int32]},
	reflect.Int64:   {schemas.Int64, writeInt[int64]},
	reflect.Uint8:   {schemas.Int64, writeInt[uint8]},
	reflect.Uint16:  {schemas.Int64, writeInt[uint16]},
	reflect.Uint32:  {schemas.Int64, writeInt[uint32]},
	reflect.Uint:    {schemas.Int64, writeUint[uint]},
	reflect.Uint64:  {schemas.Int64, writeUint[uint64]},
}

func writeInt[N int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](v *rows.Vector, p unsafe.Pointer) error {
	return v.ConvertInt(int64(*(*N)(p)))
}

func writeUint[N uint | uint64](v *rows.Vector, p unsafe.Pointer) error {
	n := uint64(*(*N)(p))
	if int64(n) >= 0 {
		return v.ConvertInt(int64(n))
	}
	return v.Append(n)
}

func writeBytes(v *rows.Vector, p unsafe.Pointer) error {
	value := *(*[]byte)(p)
	if value == nil {
		v.AppendNull()
		return nil
	}
	return v.ConvertBytes(value)
}

// nullable wraps the writer for t. Locate gives the address of the value, or nil for NULL.
func nullable(t reflect.Type, locate func(unsafe.Pointer) unsafe.Pointer) (schemas.Type, writeFunc) {
	columnType, write := writerFor(t)
	if write == nil {
		return "", nil
	}
	return columnType, func(v *rows.Vector, p unsafe.Pointer) error {
		if p = locate(p); p != nil {
			return write(v, p)
		}
		v.AppendNull()
		return nil
	}
}
