package module

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/notebook/mx/internal/nd"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

// initializer is an instance of an mx.init class. As a parameter it also accepts a name or MXNet's JSON form.
type initializer struct {
	python.Object
	*train.Initializer
	ns         *namespace
	serialized string
}

func (in *initializer) Unpack(m *python.Machine, v python.Value) (err error) {
	if err := m.Convert(v, &in.serialized); err != nil {
		return python.NewTypeMismatch("an initializer such as mx.init.Xavier()", v)
	}
	in.Initializer, err = train.ParseInitializer(in.serialized)
	return err
}

// FormatAttribute implements opcall.AttributeFormatter.
func (in *initializer) FormatAttribute() string { return in.serialized }

func (in *initializer) Name() string { return in.Type() }

// CallInternal implements init(name, array).
func (in *initializer) CallInternal(thread *starlark.Thread, args starlark.Tuple, pairs []starlark.Tuple) (python.Value, error) {
	return python.NewFunction("initializer(name, array)", "", func(name string, a nd.Operand) error {
		data, err := a.WaitForData()
		if err != nil {
			return err
		}
		return in.Fill(rand.New(in.ns.env.RandomSource), name, "", data)
	}).CallInternal(thread, args, pairs)
}

func (ns *namespace) defineInitializers(mx *python.Module) {
	baseClass := python.NewClass("Initializer", "Sets the initial values of parameters. Call one as init(name, array).").
		AddMethod("dumps()", "The initializer as JSON, as stored in a variable's annotation.", func(in *initializer) string { return in.serialized })
	module := python.NewModule("mx.init", "Initializers. A bias or a beta starts at 0 and a gamma at 1, whichever is used.").AddClasses(baseClass).
		AddFunction("InitDesc(name)", "The name itself.", func(name string) string { return name })
	for _, kind := range train.InitializerKinds() {
		class := python.NewClass(kind.Name, kind.Doc)
		class.Base, class.New = baseClass, python.NewOptionalArgsFunction(kind.Name, kind.Options, kind.Doc,
			func(keywords python.Keywords) (python.Value, error) {
				fields := map[string]any{}
				for _, option := range keywords {
					var err error
					if text, ok := starlark.AsString(option.Value); ok {
						fields[option.Name] = text
					} else if fields[option.Name], err = python.ToFloat(option.Value); err != nil {
						return nil, err
					}
				}
				text, err := json.Marshal([]any{strings.ToLower(kind.Name), fields})
				in := &initializer{Object: python.Object{Class: class}, ns: ns}
				return in, cmp.Or(err, in.Unpack(ns.env.Machine, starlark.String(text)))
			})
		module.AddClasses(class)
	}
	mx.Set("init initializer", module)
}
