package python

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
)

// exception is a Python exception instance.
type exception struct {
	Object
	message string
	// cause is the located error from which the exception was caught.
	cause *diag.Error
}

func (e *exception) Str() (string, error) { return e.message, nil }
func (e *exception) Repr() (string, error) {
	return fmt.Sprintf("%s(%s)", e.Class.name, quoteString(e.message)), nil
}
func (e *exception) Error() string { return strings.TrimSuffix(e.Class.name+": "+e.message, ": ") }

// EngineError is MXNetError, the exception class of errors from the core packages.
var EngineError = newExceptionClass("MXNetError", baseExceptionClass)

var (
	baseExceptionClass                     = newExceptionClass("Exception", nil)
	exceptionClasses, exceptionClassesByID = defineExceptions()
)

func newExceptionClass(name string, base *Class) *Class {
	class := NewClass(name, "An exception.")
	class.Base = base
	return class.SetConstructor("(message='')", func(message Value) (*exception, error) {
		text, err := Str(message)
		return &exception{Object: Object{class}, message: text}, err
	})
}

func defineExceptions() (byName, byID map[string]*Class) {
	byName = map[string]*Class{"Exception": baseExceptionClass, "BaseException": baseExceptionClass}
	byID = map[string]*Class{}
	for _, row := range [][3]string{
		{"TypeError", "Exception", TypeError}, {"ValueError", "Exception", ValueError},
		{"NameError", "Exception", NameError}, {"AttributeError", "Exception", AttributeError},
		{"ImportError", "Exception", ImportError}, {"LookupError", "Exception"},
		{"IndexError", "LookupError", IndexError}, {"KeyError", "LookupError", KeyError},
		{"OSError", "Exception"}, {"FileNotFoundError", "OSError", FileNotFoundError},
		{"MemoryError", "Exception", LimitError}, {"StopIteration", "Exception", StopIteration},
		{"ArithmeticError", "Exception"}, {"ZeroDivisionError", "ArithmeticError", zeroDivisionError},
		{"AssertionError", "Exception", AssertionError}, {"RuntimeError", "Exception"},
		{"RecursionError", "RuntimeError", recursionError}, {"NotImplementedError", "RuntimeError"},
		{"KeyboardInterrupt", "Exception"},
	} {
		byName[row[0]] = newExceptionClass(row[0], byName[row[1]])
		byID[row[2]] = byName[row[0]]
	}
	byName["IOError"] = byName["OSError"]
	return byName, byID
}

func (m *Machine) raiseException(value Value) (err error) {
	if class, ok := value.(*Class); ok && class.IsSubclassOf(baseExceptionClass) {
		if value, err = m.Call(class); err != nil {
			return err
		}
	}
	switch e, ok := value.(*exception); {
	case !ok:
		return diag.New(TypeError, "only an exception can be raised, not %s", DescribeType(value)).WithHint(`write raise ValueError("...")`)
	case e.cause != nil:
		return locatedError{e.cause}
	default:
		return diag.New("raised", "%w", e)
	}
}

func newAssertionError(message Value) error {
	if message == None {
		return diag.New(AssertionError, "assertion failed")
	}
	text, err := Str(message)
	if err != nil {
		return err
	}
	return diag.New(AssertionError, "%s", text)
}

// catchException converts err to an exception, or returns nil if err is uncatchable.
func (m *Machine) catchException(err error) *exception {
	diagErr := m.locateError(err)
	if slices.Contains([]string{Cancelled, OutputLimitError, internalError}, diagErr.ID) {
		return nil
	}
	if raised, ok := errors.AsType[*exception](diagErr); ok {
		raised.cause = diagErr
		return raised
	}
	class := exceptionClassesByID[diagErr.ID]
	if class == nil {
		class = EngineError
	}
	return &exception{Object: Object{class}, message: diagErr.Message, cause: diagErr}
}

// runTryStatement executes a try statement. Each handler is a pair of functions: one returns the exception classes, and
// the other runs the block.
func (m *Machine) runTryStatement(body Value, handlers [][]Value, elseBlock, finallyBlock Value) (Value, error) {
	exit, err := m.runWithRecover(func() (Value, error) {
		exit, err := m.runWithRecover(func() (Value, error) { return m.Call(body) })
		if err != nil {
			return m.runExceptClauses(err, handlers)
		} else if exit == None && elseBlock != None {
			return m.Call(elseBlock)
		}
		return exit, nil
	})
	if finallyBlock != None {
		if finallyExit, err := m.Call(finallyBlock); err != nil || finallyExit != None {
			return finallyExit, err
		}
	}
	return exit, err
}

func (m *Machine) runExceptClauses(bodyErr error, handlers [][]Value) (Value, error) {
	caught := m.catchException(bodyErr)
	if caught == nil {
		return nil, bodyErr
	}
	for _, handler := range handlers {
		classes, err := m.Call(handler[0])
		matches := classes == None
		if err == nil && !matches {
			matches, err = isInstance(caught, classes)
		}
		if err != nil {
			return nil, err
		} else if matches {
			return m.Call(handler[1], caught)
		}
	}
	return nil, bodyErr
}

// ContextManager is a value that supports the with statement.
type ContextManager interface {
	// Enter enters the context, and returns the function that exits it.
	Enter() (exit func())
}

func (m *Machine) runWithStatement(value, body Value) (Value, error) {
	manager, ok := value.(ContextManager)
	if !ok {
		return nil, diag.New(TypeError, "%s is not a context manager", DescribeType(value))
	}
	defer manager.Enter()()
	return m.Call(body, value)
}
