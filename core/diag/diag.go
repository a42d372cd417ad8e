// Package diag defines structured errors with a location, a cause and a hint. The command line prints them as text, and
// the page uses their fields to mark a line or a node.
package diag

import (
	"errors"
	"fmt"
	"strings"
)

// Location is a position in a file or a notebook cell. Zero fields are unknown.
type Location struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Location) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Error describes invalid user input.
type Error struct {
	ID       string   `json:"id"` // the error category, such as "shape-mismatch"
	Location Location `json:"place,omitzero"`
	Node     string   `json:"node,omitempty"`
	Message  string   `json:"message"`
	Notes    []string `json:"notes,omitempty"`
	Hint     string   `json:"hint,omitempty"`
	cause    error
}

// New returns an error with the given ID. format may wrap another error with %w.
func New(id, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{ID: id, Message: err.Error(), cause: errors.Unwrap(err)}
}

// From returns a copy of the *Error in err's chain, or wraps any other error with the given ID.
func From(id string, err error) *Error {
	if existing, ok := errors.AsType[*Error](err); ok {
		clone := *existing
		return &clone
	}
	return New(id, "%w", err)
}

// InFile sets err's file name, unless it already has one. It returns nil for a nil err.
func InFile(name string, err error) error {
	if err == nil {
		return nil
	}
	e := From("bad-file", err)
	if e.Location.File == "" {
		e.Location.File = name
	}
	return e
}

// At sets the location unless one is already set, since the innermost location is the most precise.
func (e *Error) At(location Location) *Error {
	if e.Location == (Location{}) {
		e.Location = location
	}
	return e
}

// WithNote appends a note with context for the error.
func (e *Error) WithNote(format string, args ...any) *Error {
	e.Notes = append(e.Notes[:len(e.Notes):len(e.Notes)], fmt.Sprintf(format, args...))
	return e
}

// WithHint sets the suggested fix.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	var text strings.Builder
	if location := e.Location.String(); location != "" {
		text.WriteString(location + ": ")
	}
	text.WriteString(e.Message)
	for _, note := range e.Notes {
		text.WriteString("\n  note: " + note)
	}
	if e.Hint != "" {
		text.WriteString("\n  hint: " + e.Hint)
	}
	return text.String()
}

func (e *Error) Unwrap() error { return e.cause }

// Recover converts a panic to an internal error in *err. Defer it in each entry point.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = Internal("%v", cause)
	}
}

// Internal returns an error for a bug in glassnet.
func Internal(format string, args ...any) *Error {
	return New("internal", "internal error: "+format, args...).WithHint("this is a bug in glassnet; please report it")
}
