package python

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/python/lower"
)

// Ellipsis is Python's "...".
var Ellipsis Value = &Object{Class: NewClass("ellipsis", "")}

// defineIntrinsics returns the functions that code from package lower calls. Those on hot paths use addIntrinsic, which
// avoids reflection.
func (m *Machine) defineIntrinsics(globals *scope) starlark.StringDict {
	intrinsics := starlark.StringDict{"$globals": globals, "$unbound": unbound, "$ellipsis": Ellipsis}
	addIntrinsic := func(name string, f func(args starlark.Tuple) (Value, error)) {
		intrinsics["$"+name] = starlark.NewBuiltin(name,
			func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (Value, error) {
				return f(args)
			})
	}
	for _, op := range lower.Operators() {
		addIntrinsic(op, func(args starlark.Tuple) (Value, error) { return ApplyBinary(op, args[0], args[1]) })
		addIntrinsic(op+"=", func(args starlark.Tuple) (Value, error) { return m.applyInPlace(op, args[0], args[1]) })
	}
	for _, op := range []string{"==", "!=", "<", "<=", ">", ">="} {
		addIntrinsic(op, func(args starlark.Tuple) (Value, error) { return m.compareValues(op, args[0], args[1], 0) })
	}
	addIntrinsic("is", func(args starlark.Tuple) (Value, error) { return starlark.Bool(isIdentical(args[0], args[1])), nil })
	addIntrinsic("in", func(args starlark.Tuple) (Value, error) { return m.containsItem(args[1], args[0]) })
	addIntrinsic("unary", func(args starlark.Tuple) (Value, error) {
		return ApplyUnary(string(args[0].(starlark.String)), args[1])
	})
	addIntrinsic("index", func(args starlark.Tuple) (Value, error) { return GetItem(args[0], args[1]) })
	addIntrinsic("attribute", func(args starlark.Tuple) (Value, error) {
		return m.GetAttribute(args[0], string(args[1].(starlark.String)))
	})
	addIntrinsic("format", func(args starlark.Tuple) (Value, error) {
		text, err := formatField(args[0], string(args[1].(starlark.String)), string(args[2].(starlark.String)))
		return starlark.String(text), err
	})
	addIntrinsic("join", func(args starlark.Tuple) (Value, error) {
		list := args[0].(*starlark.List)
		parts := make([]string, list.Len())
		for i := range parts {
			parts[i] = string(list.Index(i).(starlark.String))
		}
		text, err := joinStrings("", parts)
		return starlark.String(text), err
	})
	addIntrinsic("slice", func(args starlark.Tuple) (Value, error) { return newSlice(args) })
	addIntrinsic("iterate", func(args starlark.Tuple) (Value, error) { return m.toIterator(args[0]) })
	addIntrinsic("unpack", func(args starlark.Tuple) (Value, error) { return m.unpackSequence(args[0], args[1].(starlark.Tuple)) })
	addIntrinsic("box", func(starlark.Tuple) (Value, error) { return &scope{values: map[string]Value{}}, nil })
	addIntrinsic("enter", func(starlark.Tuple) (Value, error) { return None, m.checkCallDepth() })
	addIntrinsic("items", func(args starlark.Tuple) (Value, error) {
		return assignmentTarget{set: func(key, value Value) error { return m.setItem(args[0], key, value) }}, nil
	})
	addIntrinsic("attributes", func(args starlark.Tuple) (Value, error) {
		return assignmentTarget{set: func(key, value Value) error {
			return m.setAttribute(args[0], string(key.(starlark.String)), value)
		}}, nil
	})
	intrinsics["$import"] = NewFunction("load(path)", "", m.importModule)
	intrinsics["$raise"] = NewFunction("fail(value)", "", m.raiseException)
	intrinsics["$assert"] = NewFunction("fail(message)", "", newAssertionError)
	intrinsics["$try"] = NewFunction("guard(body, handlers, otherwise, last)", "", m.runTryStatement)
	intrinsics["$with"] = NewFunction("guard(manager, body)", "", m.runWithStatement)
	for _, f := range []*Function{
		NewFunction("importAll(path)", "", func(path string) error { return m.importAll(globals, path) }),
		NewFunction("delete(holder, key)", "", m.deleteItem),
		NewFunction("generate(items, results)", "", m.newGenerator),
		NewFunction("chain(parts)", "", m.concatIterables),
		NewFunction("tuple(items)", "", func(items []Value) starlark.Tuple { return items }),
		NewFunction("set(items)", "", newSet),
		NewFunction("dict(pairs)", "", func(pairs Value) (*starlark.Dict, error) { return m.NewDict(pairs, nil) }),
		NewFunction("pairs(mapping)", "", listDictItems),
		NewFunction("keywords(pairs)", "", m.mergeKeywords),
	} {
		intrinsics["$"+f.name] = f
	}
	return intrinsics
}

func (m *Machine) checkCallDepth() error {
	if m.thread.CallStackDepth() > MaxCallDepth {
		return diag.New(recursionError, "maximum recursion depth (%d) exceeded", MaxCallDepth).WithHint("check for infinite recursion")
	}
	return nil
}

// assignmentTarget is the left side of an assignment to an item or an attribute.
type assignmentTarget struct {
	Object
	set func(key, value Value) error
}

func (r assignmentTarget) Get(Value) (Value, bool, error) { return nil, false, nil }
func (r assignmentTarget) SetKey(key, value Value) error  { return r.set(key, value) }

func listDictItems(mapping Value) ([]starlark.Tuple, error) {
	if dict, ok := mapping.(*starlark.Dict); ok {
		return dict.Items(), nil
	}
	return nil, NewTypeMismatch("a dict after **", mapping)
}

func (m *Machine) mergeKeywords(pairs *starlark.List) (*starlark.Dict, error) {
	dict, err := m.NewDict(pairs, nil)
	if err == nil && dict.Len() < pairs.Len() {
		return nil, diag.New(TypeError, "duplicate keyword argument")
	}
	return dict, err
}

// unpackSequence destructures value according to pattern, which package lower generates.
func (m *Machine) unpackSequence(value Value, pattern starlark.Tuple) (Value, error) {
	items, err := m.ToSlice(value)
	if err != nil {
		return nil, err
	}
	starIndex := slices.IndexFunc(pattern, func(p Value) bool { _, ok := p.(starlark.String); return ok })
	if starredCount := len(items) - len(pattern) + 1; starIndex >= 0 && starredCount >= 0 {
		end := starIndex + starredCount
		items = slices.Replace(items, starIndex, end, Value(starlark.NewList(slices.Clone(items[starIndex:end]))))
	}
	if len(items) != len(pattern) {
		return nil, diag.New(ValueError, "%s cannot be unpacked into %s",
			diag.FormatCount(len(items), "value"), diag.FormatCount(len(pattern), "target"))
	}
	for i := 0; i < len(items) && err == nil; i++ {
		if nested, ok := pattern[i].(starlark.Tuple); ok {
			items[i], err = m.unpackSequence(items[i], nested)
		}
	}
	return starlark.Tuple(items), err
}
