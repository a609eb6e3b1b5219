package model_test

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/tidemark/tidemark/host/hosttest"
)

// history is everything that happens to one collector on one server.
type history struct {
	Shape shape
	Zone  string
	// The history starts Before the zone's first clock change of 2026, or its second.
	Second bool
	Before time.Duration
	// NoTwins: until an [upgrade], the source sends NULL for the UTC twin.
	NoTwins bool
	// Silent: the source reports no horizon, so the host's clock is all there is.
	Silent bool
	// Large: every run is a large one, which writes each batch as it comes.
	Large bool
	Steps []step
}

type step interface{ play(*world) }

// What happens at the source.
type (
	// write adds 1+Ties rows with one stamp: the source's clock plus Offset.
	write struct {
		Database, Ties           int
		Offset                   time.Duration
		NoStamp, NoKey, NoTwin   bool
		Uncommitted, AfterAWhile bool
	}
	// update gives one of an upsert's keys a new version.
	update struct{ Row int }
	// commit ends the open transactions.
	commit struct{}
	wait   struct{ For time.Duration }
	// setClock steps a clock, or both.
	setClock struct {
		Source, Host bool
		By           time.Duration
	}
	// trim drops the oldest rows, or the newest.
	trim struct {
		Rows   int
		Newest bool
	}
	// reseed starts the ids again, and may empty the table.
	reseed struct{ Truncate bool }
	// failback returns to a copy that has the trimmed rows, and lacks the newest.
	failback struct{ Lost int }
	upgrade  struct{}
)

// What happens at the host. Elsewhere is another host on the same store.
type (
	collect struct {
		Elsewhere bool
		// How the source answers: it may ignore since, send rows again, and shuffle them (by this seed).
		Everything, Echo bool
		Order, Batch     int
		Fault            fault
		// Meanwhile happens after the checkpoint was read.
		Meanwhile step
	}
	// load copies some of the source's rows into the table, by an import or as the second writer.
	load struct {
		Elsewhere, AsWriter bool
		Skip, Rows          int
		// Bare rows are older than the key and twin columns.
		Bare  bool
		Fault fault
	}
	purge struct {
		Elsewhere bool
		Keep      time.Duration
		Fault     fault
	}
	rewind struct {
		Elsewhere bool
		Database  int
		By        time.Duration
		Fault     fault
	}
	restart struct{}
)

// fault fails one step. After a Crash the host starts again.
type fault struct {
	At    hosttest.Step
	Crash bool
}

// The faults that are not the store's. Both come after the first batch.
const (
	sourceFails hosttest.Step = "source fails"
	cancelled   hosttest.Step = "cancelled"
)

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "") }
func upTo(t *rapid.T, n int) int             { return rapid.IntRange(0, n).Draw(t, "") }
func oneIn(t *rapid.T, n int) bool           { return evenly(t, n) == n-1 }

// evenly undoes rapid's liking for small numbers, and still shrinks to 0.
func evenly(t *rapid.T, n int) int {
	bits := 0
	for range 7 {
		if bits *= 2; rapid.Bool().Draw(t, "") {
			bits++
		}
	}
	return bits * n / 128
}

const second, minute, hour = time.Second, time.Minute, time.Hour

func drawHistory(t *rapid.T) history {
	return rapid.Custom(func(t *rapid.T) history {
		h := history{
			Shape:  shapes[evenly(t, len(shapes))],
			Zone:   oneOf(t, "America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "Pacific/Auckland", "America/Adak"),
			Second: oneIn(t, 2), Before: oneOf(t, 5*minute, 90*second, 25*minute, 70*minute, 100*hour),
		}
		h.NoTwins, h.Silent = h.Shape.hasTwin() && oneIn(t, 3), oneIn(t, 8)
		h.Large = h.Shape.Scope != perDatabase && oneIn(t, 4) // two large runs would wait for each other's lock, in real time
		steps := rapid.Custom(func(t *rapid.T) step { return drawStep(t, h) })
		for range 6 { // rapid's slices are short
			h.Steps = append(h.Steps, rapid.SliceOf(steps).Draw(t, "")...)
		}
		return h
	}).Draw(t, "history")
}

func drawStep(t *rapid.T, h history) step {
	switch n := evenly(t, 32); {
	case n < 9:
		return drawWrite(t, h.Shape)
	case n < 18:
		return drawCollect(t)
	case n < 21:
		return wait{oneOf(t, minute, second, 30*second, 3*minute, 20*minute, 55*minute, 3*hour)}
	case n < 22:
		return commit{}
	case n < 23:
		clocks := evenly(t, 3)
		return setClock{Source: clocks != 1, Host: clocks != 0, By: oneOf(t, -hour, -5*minute, -30*second, 5*minute, hour, -3*hour)}
	case n < 24:
		return trim{Rows: 1 + upTo(t, 8), Newest: oneIn(t, 3)}
	case n < 25:
		return oneOf[step](t, restart{}, failback{Lost: upTo(t, 3)})
	case n < 27 && h.Shape.Upserts:
		return update{upTo(t, 5)}
	case n < 27 && h.NoTwins:
		return upgrade{}
	case n < 26:
		return reseed{oneIn(t, 2)}
	case n < 28 && h.Shape.Scope == secondWriter:
		return load{AsWriter: true, Skip: upTo(t, 3), Rows: 1 + upTo(t, 20), Bare: oneIn(t, 4)}
	}
	return drawChore(t, drawFault(t))
}

func drawWrite(t *rapid.T, s shape) write {
	w := write{Database: upTo(t, len(s.databases())-1), Ties: upTo(t, 2), AfterAWhile: oneIn(t, 2)}
	switch evenly(t, 12) {
	case 5, 6:
		w.Offset = -oneOf(t, 2*minute, minute, 2*minute+time.Microsecond, 10*minute, 2*hour, 5*hour)
	case 7:
		w.Offset = oneOf(t, 10*minute, 30*second, 2*hour, 20*hour, 1000*hour)
	case 8:
		w.Uncommitted = true
	case 9:
		w.NoStamp = true
	case 10:
		w.NoKey = true
	case 11:
		w.NoTwin = s.hasTwin()
	}
	return w
}

func drawCollect(t *rapid.T) collect {
	c := collect{Elsewhere: oneIn(t, 10), Everything: oneIn(t, 2), Echo: oneIn(t, 5), Order: upTo(t, 9), Batch: upTo(t, 4), Fault: drawFault(t)}
	if c.Fault.At == "" && oneIn(t, 8) {
		c.Meanwhile = drawChore(t, fault{})
	}
	return c
}

func drawChore(t *rapid.T, f fault) step {
	switch elsewhere := oneIn(t, 3); evenly(t, 4) {
	case 0:
		return rewind{Elsewhere: elsewhere, Database: upTo(t, 1), By: oneOf(t, 10*minute, minute, 5*hour), Fault: f}
	case 1:
		return load{Elsewhere: elsewhere, Skip: upTo(t, 6), Rows: 1 + upTo(t, 20), Bare: oneIn(t, 3), Fault: f}
	default:
		return purge{Elsewhere: elsewhere, Keep: oneOf(t, 0, minute, 15*minute, hour), Fault: f}
	}
}

func drawFault(t *rapid.T) fault {
	if !oneIn(t, 4) {
		return fault{}
	}
	steps := []hosttest.Step{
		sourceFails, cancelled, hosttest.ReadCheckpoints, hosttest.ReadMaxima, hosttest.ReadMaximaEach,
		hosttest.Begin, hosttest.LookUp, hosttest.Write, hosttest.Save, hosttest.Commit, hosttest.Committed, hosttest.Committed,
	}
	return fault{At: steps[evenly(t, len(steps))], Crash: oneIn(t, 3)}
}

// GoString writes a history as a literal, without its zero fields.
func (h history) GoString() string { return literal(reflect.ValueOf(h)) }

func literal(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Interface:
		return literal(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, "\n\t"+literal(v.Index(i))+",")
		}
		return "[]step{" + strings.Join(parts, "") + "\n}"
	case reflect.Struct:
		for i := range v.NumField() {
			if !v.Field(i).IsZero() {
				parts = append(parts, v.Type().Field(i).Name+": "+literal(v.Field(i)))
			}
		}
		return v.Type().Name() + "{" + strings.Join(parts, ", ") + "}"
	}
	if d, ok := reflect.TypeAssert[time.Duration](v); ok && d%second == 0 {
		return fmt.Sprintf("%d * second", d/second)
	}
	return fmt.Sprintf("%#v", v.Interface())
}
