package python

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/python/lower"
)

// IDs of the errors that correspond to Python exceptions. An except clause treats any other ID as MXNetError.
const (
	TypeError         = "type-error"
	ValueError        = "value-error"
	NameError         = "name-error"
	AttributeError    = "attribute-error"
	AssertionError    = "assertion"
	ImportError       = "import-error"
	IndexError        = "index-error"
	KeyError          = "key-error"
	FileNotFoundError = "missing-file"
	LimitError        = "too-large"
	StopIteration     = "stop-iteration"
	zeroDivisionError = "zero-division"
	recursionError    = "recursion"

	// No except clause catches these.
	Cancelled        = "cancelled"
	OutputLimitError = "too-much-output"
	internalError    = "internal"
)

// locatedError is an error that already has its location and traceback.
type locatedError struct{ err *diag.Error }

func (l locatedError) Error() string { return l.err.Error() }

// Throw raises err from a Starlark method that has no error result, such as Truth. It unwinds to the nearest try
// statement, or to Run.
func (m *Machine) Throw(err error) { panic(locatedError{m.locateError(err)}) }

// runWithRecover calls f, and converts a Throw or any other panic to an error.
func (m *Machine) runWithRecover(f func() (Value, error)) (value Value, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case locatedError:
			err = cause
		default:
			err = diag.Internal("%v", cause)
		}
	}()
	return f()
}

// maxTracebackFrames is the maximum number of callers in an error's notes.
const maxTracebackFrames = 8

// locateError sets the location of err to a position in a cell, and adds the traceback as notes.
func (m *Machine) locateError(err error) *diag.Error {
	if located, ok := errors.AsType[locatedError](err); ok {
		return located.err
	}
	stack := m.thread.CallStack()
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if eval, ok := inner.(*starlark.EvalError); ok { //nolint:errorlint // the innermost has the deepest stack
			stack = eval.CallStack
		}
	}
	e := diag.From(TypeError, err)
	if m.ctx.Err() != nil {
		e = diag.New(Cancelled, "stopped")
	} else if e.Location.File != "" && !m.cellFiles[e.Location.File] {
		e.Message, e.Location = e.Location.String()+": "+e.Message, diag.Location{}
	}
	// Starlark raises an argument-binding error in the callee's frame; report it at the call site.
	if last := len(stack) - 1; last > 0 && strings.HasPrefix(e.Message, "function "+stack[last].Name+" ") {
		stack = stack[:last]
	}
	stack = slices.DeleteFunc(slices.Clone(stack), func(f starlark.CallFrame) bool { return f.Pos.Line == 0 })
	if len(stack) > 0 && !m.isInCell(stack.At(0).Pos) {
		e.Notes = append(slices.Clip(e.Notes), "in "+formatLocation(lower.Place(stack.At(0).Pos)))
	}
	addTracebackNotes(e, slices.DeleteFunc(stack, func(f starlark.CallFrame) bool { return !m.isInCell(f.Pos) }))
	return e
}

func addTracebackNotes(e *diag.Error, stack starlark.CallStack) {
	if len(stack) == 0 {
		return
	}
	top := lower.Place(stack.At(0).Pos)
	if e = e.At(top); e.Location.File != top.File || e.Location.Line != top.Line {
		e.Notes = append(slices.Clip(e.Notes), "found while running "+formatLocation(top))
	}
	frameCount := 0
	for i := 1; i < len(stack); i++ {
		// Only the name of a def frame ends in "()". The other frames are blocks and lambdas.
		if callee := stack.At(i - 1).Name; strings.HasSuffix(callee, "()") {
			if frameCount++; frameCount <= maxTracebackFrames {
				e.Notes = append(slices.Clip(e.Notes), "in "+callee+", called from "+formatLocation(lower.Place(stack.At(i).Pos)))
			}
		}
	}
	if frameCount > maxTracebackFrames {
		e.Notes = append(e.Notes, "and "+diag.FormatCount(frameCount-maxTracebackFrames, "more call"))
	}
}

func formatLocation(location diag.Location) string {
	if location.File == "" {
		return fmt.Sprint("line ", location.Line)
	}
	return fmt.Sprintf("%s:%d", location.File, location.Line)
}

func addSuggestion(err *diag.Error, name string, candidates []string) *diag.Error {
	if closest := diag.FindClosest(name, candidates); closest != "" {
		return err.WithHint("did you mean %s?", closest)
	}
	return err
}
