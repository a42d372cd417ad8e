package python

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
)

// Object is embedded by Go types that are exposed to cells. Class supplies their attributes.
type Object struct{ Class *Class }

func (o Object) class() *Class { return o.Class }

// Type is the class's name.
func (o Object) Type() string {
	if o.Class == nil {
		return "object"
	}
	return o.Class.name
}

func (o Object) String() string { return "<" + o.Type() + ">" }

// Freeze is a no-op: notebook values are never frozen.
func (Object) Freeze() {}

// Truth is true.
func (Object) Truth() starlark.Bool { return true }

// Hash makes objects hashable. Keys are compared with Go's == operator.
func (o Object) Hash() (uint32, error) { return starlark.String(o.Type()).Hash() }

// Class is a Python class.
type Class struct {
	Object
	name string
	Doc  string
	Base *Class
	// New is the constructor, or nil if the class is not callable.
	New *Function
	// Statics, if set, holds the attributes of the class itself.
	Statics *Module

	methods, getters, setters map[string]*Function
}

// NewClass returns a class that has no members yet.
func NewClass(name, doc string) *Class {
	return &Class{
		name: name, Doc: doc,
		methods: map[string]*Function{}, getters: map[string]*Function{}, setters: map[string]*Function{},
	}
}

// SetConstructor makes the class callable. parameters is a signature without the function name.
func (c *Class) SetConstructor(parameters string, f any) *Class {
	c.New = NewFunction(c.name+parameters, c.Doc, f)
	return c
}

// AddMethod adds a method. f takes the instance, followed by the parameters of signature.
func (c *Class) AddMethod(signature, doc string, f any) *Class {
	method := newFunction(signature, doc, f, 1)
	c.methods[method.name] = method
	return c
}

// AddProperty adds an attribute that get computes from the instance.
func (c *Class) AddProperty(name, doc string, get any) *Class {
	c.getters[name] = newFunction(name+"()", doc, get, 1)
	c.getters[name].Describe = func() (string, []Parameter) { return name, nil }
	return c
}

// AddSetter makes an attribute assignable. set takes the instance and the value.
func (c *Class) AddSetter(name string, set any) *Class {
	c.setters[name] = newFunction(name+"(value)", "", set, 1)
	return c
}

// IsSubclassOf reports whether c is base or derives from it.
func (c *Class) IsSubclassOf(base *Class) bool {
	return c != nil && (c == base || c.Base.IsSubclassOf(base))
}

// LookupMember returns a method or a property's getter, or nil.
func (c *Class) LookupMember(name string) (f *Function, isProperty bool) {
	for ; c != nil; c = c.Base {
		if f := c.getters[name]; f != nil {
			return f, true
		} else if f := c.methods[name]; f != nil {
			return f, false
		}
	}
	return nil, false
}

// Attr returns one of the Statics.
func (c *Class) Attr(name string) (Value, error) {
	if c.Statics == nil {
		return nil, nil
	}
	return c.Statics.Attr(name)
}

// AttrNames lists the Statics.
func (c *Class) AttrNames() []string {
	if c.Statics == nil {
		return nil
	}
	return c.Statics.AttrNames()
}

// Name is the class's name.
func (c *Class) Name() string { return c.name }

// CallInternal implements starlark.Callable.
func (c *Class) CallInternal(thread *starlark.Thread, args starlark.Tuple, pairs []starlark.Tuple) (Value, error) {
	if c.New == nil {
		return nil, diag.New(TypeError, "the class %s cannot be called", c.name).WithNote("%s", c.Doc)
	}
	return c.New.CallInternal(thread, args, pairs)
}

// Type is "type".
func (c *Class) Type() string   { return "type" }
func (c *Class) String() string { return "<class '" + c.name + "'>" }

// ClassOf returns a value's class.
func ClassOf(value Value) *Class {
	if object, ok := value.(interface{ class() *Class }); ok && object.class() != nil {
		return object.class()
	} else if class := builtinClasses[value.Type()]; class != nil {
		return class
	}
	return objectClass
}

// DescribeType returns the type of value for use in an error message, such as "an int" or "None".
func DescribeType(value Value) string {
	name := ClassOf(value).name
	switch describer, ok := value.(TypeDescriber); {
	case ok:
		return describer.Description()
	case value == None:
		return "None"
	case strings.IndexAny(name, "aeiouAEIOU") == 0:
		return "an " + name
	}
	return "a " + name
}

// GetAttribute returns value.name.
func (m *Machine) GetAttribute(value Value, name string) (Value, error) {
	if f, isProperty := ClassOf(value).LookupMember(name); isProperty {
		return f.invoke(m, value, nil, nil)
	} else if f != nil {
		bound := *f
		bound.receiver = value
		return &bound, nil
	}
	if container, ok := value.(starlark.HasAttrs); ok {
		found, err := container.Attr(name)
		if method, ok := found.(*starlark.Builtin); ok && method.Receiver() != nil {
			return m.wrapStarlarkMethod(method), nil
		} else if found != nil {
			return found, err
		} else if err != nil {
			return nil, cmp.Or(m.newUnsupportedError(value, name), err)
		}
	}
	if err := m.newUnsupportedError(value, name); err != nil {
		return nil, err
	}
	owner := DescribeType(value)
	if module, ok := value.(*Module); ok {
		owner = module.Name
	}
	return nil, addSuggestion(diag.New(AttributeError, "%s has no attribute %s", owner, name), name, ListAttributes(value))
}

func (m *Machine) setAttribute(container Value, name string, value Value) error {
	for c := ClassOf(container); c != nil; c = c.Base {
		if set := c.setters[name]; set != nil {
			_, err := set.invoke(m, container, starlark.Tuple{value}, nil)
			return err
		}
	}
	return diag.New(AttributeError, "the attribute %s of %s cannot be set", name, DescribeType(container))
}

// ListAttributes lists a value's attributes.
func ListAttributes(value Value) []string {
	var names []string
	if container, ok := value.(starlark.HasAttrs); ok {
		names = slices.Clone(container.AttrNames())
	}
	for c := ClassOf(value); c != nil; c = c.Base {
		names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(c.methods)), maps.Keys(c.getters))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isInstance(value, classes Value) (bool, error) {
	candidates, isTuple := classes.(starlark.Tuple)
	if !isTuple {
		candidates = starlark.Tuple{classes}
	}
	for _, candidate := range candidates {
		class, ok := candidate.(*Class)
		if !ok {
			return false, diag.New(TypeError, "expected a class or a tuple of classes, not %s", DescribeType(candidate))
		} else if ClassOf(value).IsSubclassOf(class) {
			return true, nil
		}
	}
	return false, nil
}
