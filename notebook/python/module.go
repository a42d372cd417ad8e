package python

import (
	"maps"
	"slices"
	"strings"
)

// Module is a named set of values.
type Module struct {
	Object
	Name, Doc string
	// MissingAttrError, if set, returns the error for an undefined attribute, or nil for the default error.
	MissingAttrError func(name string) error

	members map[string]Value
	// loadLibrary, if set, lazily adds the members that are defined in Python.
	loadLibrary func()
}

// NewModule returns an empty module.
func NewModule(name, doc string) *Module {
	return &Module{Name: name, Doc: doc, members: map[string]Value{}}
}

// Set adds value under each of the space-separated names.
func (m *Module) Set(names string, value Value) *Module {
	for name := range strings.FieldsSeq(names) {
		m.members[name] = value
	}
	return m
}

// AddFunction adds NewFunction(signature, doc, f) to the module.
func (m *Module) AddFunction(signature, doc string, f any) *Module {
	function := NewFunction(signature, doc, f)
	return m.Set(function.name, function)
}

// AddClasses adds classes under their names.
func (m *Module) AddClasses(classes ...*Class) *Module {
	for _, class := range classes {
		m.Set(class.name, class)
	}
	return m
}

// Get returns a member, or nil.
func (m *Module) Get(name string) Value { return m.members[name] }

func (m *Module) loadMembers() map[string]Value {
	if load := m.loadLibrary; load != nil {
		m.loadLibrary = nil
		load()
	}
	return m.members
}

// Attr returns a member.
func (m *Module) Attr(name string) (Value, error) {
	value := m.members[name]
	if value == nil {
		value = m.loadMembers()[name]
	}
	if value != nil || m.MissingAttrError == nil {
		return value, nil
	}
	return nil, m.MissingAttrError(name)
}

// AttrNames lists the members.
func (m *Module) AttrNames() []string { return slices.Sorted(maps.Keys(m.loadMembers())) }

// Type is "module".
func (m *Module) Type() string   { return "module" }
func (m *Module) String() string { return "<module " + m.Name + ">" }
