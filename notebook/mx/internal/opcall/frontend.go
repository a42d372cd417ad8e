// Package opcall turns the registry's operators into Python functions, and parses their arguments into inputs and
// attributes by MXNet's conventions. Packages nd and sym determine what a parsed call does.
package opcall

import (
	"slices"
	"strings"
	"unicode"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

// Frontend exposes the registry's operators as the functions of one module, mx.nd or mx.sym. T is the type of an input.
type Frontend[T comparable] struct {
	env    *base.Env
	config Config
	// methodNames lists, sorted, the operators that are also methods of an input. NewModule fills it.
	methodNames []string
}

// Config holds what differs between mx.nd and mx.sym.
type Config struct {
	// InputDescription names the input type in error messages, as in "a Symbol".
	InputDescription string
	// ExtraParameter is the keyword that signatures show after the attributes.
	ExtraParameter string
	Apply          ApplyFunc
}

// NewFrontend returns a frontend for the operators of env's runtime.
func NewFrontend[T comparable](env *base.Env, config Config) *Frontend[T] {
	return &Frontend[T]{env: env, config: config}
}

// ApplyFunc handles a call of an operator: mx.sym creates a node, and mx.nd runs it.
type ApplyFunc func(entry EntryPoint, args starlark.Tuple, keywords python.Keywords) (python.Value, error)

// NewModule returns a module with a function for each public operator. An operator with a prefix such as _contrib_ is also
// in the corresponding submodule, without the prefix.
func (f *Frontend[T]) NewModule(moduleName, doc string) *python.Module {
	registry, extraParameter, apply := f.env.Runtime.Registry(), f.config.ExtraParameter, f.config.Apply
	newModule := func(moduleName, doc, prefix string) *python.Module {
		module := python.NewModule(moduleName, doc)
		module.MissingAttrError = func(name string) error {
			if closest := diag.FindClosest(name, module.AttrNames()); closest != "" {
				return diag.New(python.AttributeError, "unknown operator %s in %s", name, moduleName).WithHint("did you mean %s?", closest)
			}
			return diag.New(python.AttributeError, "unknown operator %s", prefix+name).WithHint("dir(%s) lists the operators", moduleName)
		}
		return module
	}
	root, families := newModule(moduleName, doc, ""), map[string]*python.Module{}
	for _, family := range []string{"contrib", "random", "sparse", "linalg"} {
		families[family] = newModule(moduleName+"."+family, "The "+family+" operators.", "_"+family+"_")
		root.Set(family, families[family])
	}
	for _, name := range registry.Names() {
		op := registry.Lookup(name)
		if op.Internal {
			continue
		}
		root.Set(name, newOperatorFunction(EntryPoint{Name: name, Op: op}, extraParameter, apply))
		family, shortName, _ := strings.Cut(strings.TrimPrefix(name, "_"), "_")
		if name[0] == '_' && families[family] != nil {
			families[family].Set(shortName, newOperatorFunction(EntryPoint{shortName, op, family == "random"}, extraParameter, apply))
		} else if name[0] != '_' {
			families["sparse"].Set(name, root.Get(name))
		}
		if unicode.IsLower(rune(name[0])) && !strings.HasSuffix(name, "_update") && !strings.HasPrefix(name, "random_") {
			f.methodNames = append(f.methodNames, name)
		}
	}
	families["random"].Set("shuffle", root.Get("shuffle"))
	return root.Set("op _internal", root)
}

func newOperatorFunction(entry EntryPoint, extraParameter string, apply ApplyFunc) *python.Function {
	f := python.NewRawFunction(entry.Name, "", entry.Op.Doc, func(args starlark.Tuple, keywords python.Keywords) (python.Value, error) {
		return apply(entry, args, keywords)
	})
	f.Describe = func() (string, []python.Parameter) { return describeOperator(entry, extraParameter) }
	return f
}

func describeOperator(entry EntryPoint, extraParameter string) (signature string, parameters []python.Parameter) {
	op := entry.Op
	signatureParts := SampleInputs(op)
	for _, input := range signatureParts {
		parameters = append(parameters, python.Parameter{Name: input, Detail: "input"})
	}
	if op.Variadic {
		signatureParts, parameters = []string{"*data"}, nil
	}
	for _, a := range entry.orderAttributes() {
		part, detail := a.Name, a.Type
		if len(a.Choices) > 0 {
			detail = strings.Join(a.Choices, " | ")
		}
		if !a.Required && a.Type == "string" {
			part += "='" + a.Default + "'"
		} else if !a.Required {
			part += "=" + a.Default
		}
		signatureParts, parameters = append(signatureParts, part),
			append(parameters, python.Parameter{Name: a.Name, Detail: detail, Doc: a.Doc})
	}
	signature = entry.Name + "(" + strings.Join(append(signatureParts, extraParameter+"=None"), ", ") + ")"
	return signature, append(parameters, python.Parameter{Name: extraParameter})
}

// CallByName calls the named operator with inputs as positional arguments and the record's fields as keywords.
func (f *Frontend[T]) CallByName(name string, keywords *python.Record, inputs ...python.Value) (python.Value, error) {
	op, err := f.env.FindOp(name)
	if err != nil {
		return nil, err
	}
	return f.config.Apply(EntryPoint{Name: name, Op: op}, inputs, keywords.Keywords())
}

// MethodNames lists the operators that BindMethod accepts.
func (f *Frontend[T]) MethodNames() []string { return f.methodNames }

// BindMethod returns the named operator with receiver as its first input, or nil if there is no such method.
func (f *Frontend[T]) BindMethod(receiver python.Value, name string) python.Value {
	if _, found := slices.BinarySearch(f.methodNames, name); !found {
		return nil
	}
	return newOperatorFunction(EntryPoint{Name: name, Op: f.env.Runtime.Registry().Lookup(name)}, "name",
		func(entry EntryPoint, args starlark.Tuple, keywords python.Keywords) (python.Value, error) {
			return f.config.Apply(entry, append(starlark.Tuple{receiver}, args...), keywords)
		})
}
