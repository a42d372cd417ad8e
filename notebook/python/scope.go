package python

import (
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
)

// scope holds late-bound variables: a module's globals, or a function's boxed locals.
type scope struct {
	Object
	values   map[string]Value
	builtins map[string]Value
}

// unbound is the sentinel that del assigns.
var unbound Value = &Object{Class: NewClass("unbound", "")}

func (s *scope) lookupName(name string) Value {
	if value := s.values[name]; value != nil {
		return value
	}
	return s.builtins[name]
}

func (s *scope) Attr(name string) (Value, error) {
	if value := s.lookupName(name); value != nil {
		return value, nil
	}
	err := diag.New(NameError, "%s is not defined", name)
	if hint, known := unsupportedBuiltins[name]; known {
		return nil, err.WithHint("%s", hint)
	}
	return nil, addSuggestion(err, name, s.AttrNames())
}

func (s *scope) AttrNames() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.values)), maps.Keys(s.builtins))
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *scope) SetField(name string, value Value) error {
	if value != unbound {
		s.values[name] = value
		return nil
	}
	_, err := s.Attr(name)
	delete(s.values, name)
	return err
}

var unsupportedBuiltins = map[string]string{
	"open":   "read arrays with mx.nd.load or np.load, and graphs with mx.sym.load",
	"eval":   "cells cannot execute strings as code",
	"exec":   "cells cannot execute strings as code",
	"input":  "declare the value with mx.slider or mx.choice",
	"xrange": "use range",
}
