package schemas

import (
	"context"
	"errors"
	"fmt"
)

// Class is how a run ended: [OK] or the class of its error.
type Class string

// The classes, as collection_log.status holds them.
const (
	OK            Class = "ok"
	Unreachable   Class = "unreachable"
	Permission    Class = "permission"
	NotApplicable Class = "not_applicable"
	Timeout       Class = "timeout"
	Data          Class = "data"
	Internal      Class = "internal"
)

// Error is an error with a class.
type Error struct {
	Class Class
	// Optional marks a missing permission that only an optional grant gives.
	Optional bool
	Err      error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf formats an error of the given class.
func Errorf(class Class, format string, args ...any) error {
	return &Error{Class: class, Err: fmt.Errorf(format, args...)}
}

// ClassOf gives the class of any error, and [OK] for nil.
func ClassOf(err error) Class {
	if err == nil {
		return OK
	}
	if classed, ok := errors.AsType[*Error](err); ok {
		return classed.Class
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return Timeout
	}
	return Internal
}

// IsFailure reports whether err needs someone's attention.
// A collector that does not apply, or lacks an optional grant, has not failed.
func IsFailure(err error) bool {
	if classed, ok := errors.AsType[*Error](err); ok {
		return classed.Class != NotApplicable && !classed.Optional
	}
	return err != nil
}
