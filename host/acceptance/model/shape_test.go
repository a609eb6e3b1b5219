package model_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas"
)

const (
	interval = time.Minute
	firstRun = 30 * time.Minute
)

// The ways to mark a place.
const (
	utcColumn   = "utc"
	utcTwin     = "twin"
	twinAsKey   = "twin_as_key"
	numericTwin = "numeric"
	bareLocal   = "local"
	idColumn    = "ids"
)

// The scopes, which exclude each other.
const (
	cacheable    = "cacheable"
	perDatabase  = "per_database"
	secondWriter = "second_writer"
)

// shape is one way to declare a collector.
type shape struct {
	Mark, Scope       string
	Upserts, FirstRun bool
}

// Every shape has the same columns. The serial tells the model which row is which.
var columns = []schemas.Column{
	{Name: "serial", Type: schemas.Int64}, {Name: "id", Type: schemas.Int64},
	{Name: "local_at", Type: schemas.Timestamp}, {Name: "utc_at", Type: schemas.TimestampTZ}, {Name: "db", Type: schemas.Text},
}

// shapes is every shape that loads.
var shapes = func() (all []shape) {
	for _, upserts := range []bool{false, true} {
		for _, mark := range []string{utcColumn, utcTwin, twinAsKey, numericTwin, bareLocal, idColumn} {
			for _, scope := range []string{"", cacheable, perDatabase, secondWriter} {
				for _, limited := range []bool{false, true} {
					s := shape{mark, scope, upserts, limited}
					if (!upserts || mark == utcColumn || mark == utcTwin) && len(schemas.Check([]*schemas.Declaration{s.declaration()})) == 0 {
						all = append(all, s)
					}
				}
			}
		}
	}
	return all
}()

func (s shape) declaration() *schemas.Declaration {
	d := &schemas.Declaration{
		Name: strings.ToLower(fmt.Sprintf("%s_%s_%t_%t", s.Mark, s.Scope, s.Upserts, s.FirstRun)), Engine: "model", Kind: schemas.Events,
		Interval: interval, Timeout: time.Minute, Columns: columns, Key: []string{"id"}, SecondWriter: s.Scope == secondWriter,
	}
	d.Watermark = map[string]schemas.Watermark{
		utcColumn: {Column: "utc_at"}, utcTwin: {Column: "local_at", UTCTwin: "utc_at"}, twinAsKey: {Column: "local_at", UTCTwin: "utc_at"},
		numericTwin: {Column: "local_at", NumericTwin: "id"}, bareLocal: {Column: "local_at"}, idColumn: {Column: "id", Overlap: "3"},
	}[s.Mark]
	d.Watermark.Cacheable = s.Scope == cacheable
	if s.Mark == twinAsKey {
		d.Key = []string{"utc_at"}
	}
	if s.Upserts {
		d.Kind = schemas.Upserts
	}
	if s.Scope == perDatabase {
		d.PerDatabase = "db"
	}
	if s.FirstRun {
		d.Watermark.FirstRun = firstRun.String()
	}
	return d
}

func (s shape) hasTwin() bool { return s.Mark == utcTwin || s.Mark == twinAsKey }

func (s shape) databases() []string {
	if s.Scope == perDatabase {
		return []string{"a", "b"}
	}
	return []string{""}
}

// column is the watermark column.
func (s shape) column() axis {
	switch s.Mark {
	case utcColumn:
		return utc
	case idColumn:
		return id
	}
	return local
}

func (s shape) key() axis {
	if s.Mark == twinAsKey {
		return utc
	}
	return id
}

func (s shape) overlap() point {
	switch s.Mark {
	case idColumn:
		return 3
	case bareLocal:
		return span(2 * time.Hour)
	}
	return span(2 * time.Minute)
}
