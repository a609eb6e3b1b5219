// Package protocol is version 1 of the plugin protocol: tidemark.proto, the
// code generated from it, and conversions to the types of package schemas.
package protocol

import (
	"errors"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"

	"github.com/tidemark/tidemark/schemas"
)

//go:generate protoc --go_out=. --go_opt=paths=source_relative --go-grpc_out=. --go-grpc_opt=paths=source_relative tidemark.proto

// The handshake.
const (
	Version     = 1
	CookieKey   = "TIDEMARK_PLUGIN"
	CookieValue = "collector"
	// LogLevelKey names the variable that holds the host's log level.
	LogLevelKey = "TIDEMARK_LOG_LEVEL"
)

// Limits on what a plugin sends.
const (
	MaxMessageSize = 512 << 20
	MaxStateSize   = 1 << 20
)

// Transport sizes. Fixed windows spare both sides gRPC's bandwidth probes.
const (
	BufferSize       = 256 << 10
	StreamWindow     = 1 << 20
	ConnectionWindow = 64 << 20
)

// gRPC's own pool gives any message over 32 KiB a whole MiB, and clears all of it.
func init() {
	pool, _ := mem.NewBinaryTieredBufferPool(8, 12, 14, 15, 16, 17, 18, 19, 20) // the sizes are valid
	experimental.SetDefaultBufferPool(pool)
}

// FromError puts err on the wire. It is nil for nil.
func FromError(err error) *Error {
	if err == nil {
		return nil
	}
	class := schemas.ClassOf(err)
	return &Error{Class: string(class), Message: ValidText(err.Error()), Optional: class == schemas.Permission && !schemas.IsFailure(err)}
}

// ValidText makes text fit for a protobuf string and a store's text column.
func ValidText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Err takes an error off the wire. A class that this version does not know is internal.
func (x *Error) Err() error {
	if x == nil {
		return nil
	}
	class := schemas.Class(x.Class)
	if !slices.Contains([]schemas.Class{schemas.Unreachable, schemas.Permission, schemas.NotApplicable, schemas.Timeout, schemas.Data}, class) {
		class = schemas.Internal
	}
	return &schemas.Error{Class: class, Optional: x.Optional && class == schemas.Permission, Err: errors.New(x.Message)}
}

// FromDeclaration puts a declaration on the wire.
func FromDeclaration(d *schemas.Declaration) *Declaration {
	duration := func(d time.Duration) string {
		if d == 0 {
			return ""
		}
		return schemas.FormatDuration(d)
	}
	w := d.Watermark
	x := &Declaration{
		Name: d.Name, Description: d.Description, Table: d.Table, Engine: d.Engine, Kind: string(d.Kind),
		Interval: duration(d.Interval), Timeout: duration(d.Timeout), Key: d.Key,
		Retention: duration(d.Retention), Disabled: d.Disabled, Rollup: d.Rollup,
		PerDatabase: d.PerDatabase, SecondWriter: d.SecondWriter, Epoch: d.Epoch, Query: d.Query,
		Watermark: &Watermark{Column: w.Column, UtcTwin: w.UTCTwin, NumericTwin: w.NumericTwin, Cacheable: w.Cacheable, Overlap: w.Overlap, FirstRun: w.FirstRun},
		File:      ValidText(d.Origin.File), Lines: map[string]int32{},
	}
	for _, c := range d.Columns {
		x.Columns = append(x.Columns, &Column{Name: c.Name, Type: string(c.Type), Counter: c.Counter, OncePer: c.OncePer, Unit: ValidText(c.Unit), Description: ValidText(c.Description)})
	}
	for path, line := range d.Origin.Lines {
		x.Lines[path] = int32(line)
	}
	return x
}

// Declaration takes a plugin's declaration off the wire.
func (x *Declaration) Declaration(plugin string) (*schemas.Declaration, schemas.Faults) {
	w := x.GetWatermark()
	d := &schemas.Declaration{
		Name: x.Name, Description: x.Description, Table: x.Table, Engine: x.Engine, Kind: schemas.Kind(x.Kind), Key: x.Key,
		PerDatabase: x.PerDatabase, SecondWriter: x.SecondWriter, Epoch: x.Epoch, Query: x.Query, Disabled: x.Disabled, Rollup: x.Rollup,
		Watermark: schemas.Watermark{
			Column: w.GetColumn(), UTCTwin: w.GetUtcTwin(), NumericTwin: w.GetNumericTwin(),
			Cacheable: w.GetCacheable(), Overlap: w.GetOverlap(), FirstRun: w.GetFirstRun(),
		},
		Origin: schemas.Origin{Plugin: plugin, File: x.File, Lines: schemas.Lines{}},
	}
	for _, c := range x.Columns {
		d.Columns = append(d.Columns, schemas.Column{Name: c.Name, Type: schemas.Type(c.Type), Counter: c.Counter, OncePer: c.OncePer, Unit: c.Unit, Description: c.Description})
	}
	for path, line := range x.Lines {
		d.Origin.Lines[path] = int(line)
	}
	var faults schemas.Faults
	duration := func(field, text string) time.Duration {
		parsed, err := schemas.ParseDuration(text)
		if err != nil && text != "" {
			faults = append(faults, d.Fault(err.Error(), field))
		}
		return parsed
	}
	d.Interval, d.Timeout, d.Retention = duration("interval", x.Interval), duration("timeout", x.Timeout), duration("retention", x.Retention)
	return d, faults
}

// FromFault puts a fault on the wire.
func FromFault(f schemas.Fault) *Fault {
	return &Fault{File: ValidText(f.File), Line: int32(f.Line), Collector: f.Collector, Fields: f.Fields, Message: ValidText(f.Message)}
}

// Fault takes a plugin's fault off the wire.
func (x *Fault) Fault(plugin string) schemas.Fault {
	return schemas.Fault{File: x.File, Line: int(x.Line), Plugin: plugin, Collector: x.Collector, Fields: x.Fields, Message: x.Message}
}
