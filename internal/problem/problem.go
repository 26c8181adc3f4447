// Package problem lets an error carry its class and what the user can do about it.
package problem

import (
	"errors"
	"fmt"
)

// Class says whose move it is after an error.
type Class int

// The classes of error. One that names no class is Internal.
const (
	Internal Class = iota // the sandbox or the store failed
	Usage                 // wrong flags, settings or input
	Refused               // apply or undo declined, and wrote nothing
)

// Error is an error with a class and, perhaps, a hint.
type Error struct {
	class Class
	hint  string
	cause error
}

// New formats an error of the given class, as fmt.Errorf would.
func New(class Class, format string, args ...any) *Error {
	return &Error{class: class, cause: fmt.Errorf(format, args...)}
}

// Hint says what to do next.
func (e *Error) Hint(format string, args ...any) *Error {
	e.hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.cause.Error() }
func (e *Error) Unwrap() error { return e.cause }

// ClassOf returns the outermost class in err's chain.
func ClassOf(err error) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.class
	}
	return Internal
}

// HintOf returns the outermost hint in err's chain, or "".
func HintOf(err error) string {
	e, ok := errors.AsType[*Error](err)
	switch {
	case !ok:
		return ""
	case e.hint != "":
		return e.hint
	}
	return HintOf(e.cause)
}
