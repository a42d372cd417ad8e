package python

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/python/token"
)

// Function is a Go function that cells can call.
type Function struct {
	Object
	Doc string
	// Describe returns the signature and the keywords, for help and completion.
	Describe func() (signature string, parameters []Parameter)

	name     string
	params   []paramSpec
	body     reflect.Value
	rawBody  func(args starlark.Tuple, keywords Keywords) (Value, error)
	receiver Value
}

// Parameter describes one keyword of a function.
type Parameter struct{ Name, Detail, Doc string }

type paramSpec struct {
	name      string
	starCount int
	// An omitted optional parameter gets defaultValue, or Go's zero value if defaultValue is nil.
	isOptional   bool
	defaultValue Value
}

// NewFunction wraps the Go function f with a Python signature, such as "zeros(shape, ctx=None, **kwargs)".
//
// f takes an optional leading *Machine and one parameter for each in signature; Machine.Convert lists the supported
// types. With a default of None, None converts to Go's zero value. With a default of "...", an omitted argument is the
// zero value. The results of f are converted by ToValue, multiple results to a tuple; the last may be an error.
func NewFunction(signature, doc string, f any) *Function { return newFunction(signature, doc, f, 0) }

// NewRawFunction wraps a function that parses its own arguments.
func NewRawFunction(name, signature, doc string, f func(args starlark.Tuple, keywords Keywords) (Value, error)) *Function {
	return &Function{Doc: doc, name: name, rawBody: f, Describe: func() (string, []Parameter) { return signature, nil }}
}

var machineType = reflect.TypeFor[*Machine]()

func newFunction(signature, doc string, body any, implicitArgCount int) *Function {
	tokens, _ := token.Scan(signature, diag.Location{})
	call, ok := token.ParseCall(tokens)
	f := &Function{Doc: doc, name: call.Function, body: reflect.ValueOf(body)}
	var keywords []Parameter
	f.Describe = func() (string, []Parameter) { return strings.ReplaceAll(signature, "=...", "=…"), keywords }
	for _, argument := range call.Arguments {
		p := paramSpec{name: argument.Keyword, isOptional: argument.Keyword != ""}
		if first := argument.Value[0]; p.isOptional {
			p.defaultValue = parseDefaultValue(argument.Value)
		} else if p.name = argument.Value[len(argument.Value)-1].Text; first.Is("*", "**") {
			p.starCount = len(first.Text)
		}
		if f.params = append(f.params, p); p.starCount == 0 {
			keywords = append(keywords, Parameter{Name: p.name})
		}
	}
	if f.takesMachine() {
		implicitArgCount++
	}
	if !ok || f.body.Type().NumIn() != implicitArgCount+len(f.params) {
		panic(fmt.Sprintf("signature %s does not match %T", signature, body))
	}
	return f
}

func (f *Function) takesMachine() bool {
	return f.body.Type().NumIn() > 0 && f.body.Type().In(0) == machineType
}

func parseDefaultValue(span token.Span) Value {
	text, _ := span.Constant()
	if span[0].Kind == token.String {
		return starlark.String(text)
	} else if number, err := parseInt(text, 10); err == nil {
		return number
	} else if number, err := parseFloat(text); err == nil {
		return number
	}
	return starlark.Universe[text]
}

// Name is the function's name.
func (f *Function) Name() string { return f.name }

// Type is "function".
func (f *Function) Type() string   { return "function" }
func (f *Function) String() string { return "<function " + f.name + ">" }

// CallInternal implements starlark.Callable.
func (f *Function) CallInternal(thread *starlark.Thread, args starlark.Tuple, pairs []starlark.Tuple) (Value, error) {
	return f.invoke(thread.Local(machineKey).(*Machine), f.receiver, args, NewKeywords(pairs))
}

func (f *Function) invoke(m *Machine, receiver Value, args starlark.Tuple, keywords Keywords) (Value, error) {
	if f.rawBody != nil {
		return f.rawBody(args, keywords)
	}
	values, err := f.bindArguments(args, keywords)
	if err != nil {
		return nil, err
	}
	signature := f.body.Type()
	in := make([]reflect.Value, 0, signature.NumIn())
	if f.takesMachine() {
		in = append(in, reflect.ValueOf(m))
	}
	if receiver != nil {
		in = append(in, reflect.New(signature.In(len(in))).Elem())
		if err := m.convert(receiver, in[len(in)-1]); err != nil {
			return nil, err
		}
	}
	for i, p := range f.params {
		target := reflect.New(signature.In(len(in))).Elem()
		if value := values[i]; value != nil && (value != None || p.defaultValue != None || target.Type() == valueType) {
			if err := m.convert(value, target); err != nil {
				return nil, PrefixError(f.name+": "+p.name, err)
			}
		}
		in = append(in, target)
	}
	return convertResults(f.body.Call(in))
}

// PrefixError prepends prefix, a function or parameter name, to the message of err.
func PrefixError(prefix string, err error) error {
	if diagErr, ok := err.(*diag.Error); ok { //nolint:errorlint // a wrapped error comes from the cell's own code
		prefixed := *diagErr
		prefixed.Message = prefix + ": " + diagErr.Message
		return &prefixed
	}
	return err
}

func convertResults(out []reflect.Value) (Value, error) {
	if last := len(out) - 1; last >= 0 && out[last].Type() == reflect.TypeFor[error]() {
		if !out[last].IsNil() {
			return nil, out[last].Interface().(error)
		}
		out = out[:last]
	}
	values := make(starlark.Tuple, len(out))
	for i, result := range out {
		values[i] = ToValue(result.Interface())
	}
	switch len(values) {
	case 0:
		return None, nil
	case 1:
		return values[0], nil
	}
	return values, nil
}

// bindArguments returns one value for each of f.params.
func (f *Function) bindArguments(args starlark.Tuple, keywords Keywords) (starlark.Tuple, error) {
	values, argCount := make(starlark.Tuple, len(f.params)), len(args)
	for i, p := range f.params {
		if p.starCount == 1 {
			values[i], args = args, nil
		} else if p.starCount == 0 && len(args) > 0 {
			values[i], args = args[0], args[1:]
		}
	}
	if len(args) > 0 {
		return nil, f.newUsageError("%s takes at most %s, but got %d", f.name, diag.FormatCount(argCount-len(args), "argument"), argCount)
	}
	var extra Keywords
	for _, keyword := range keywords {
		switch i := slices.IndexFunc(f.params, func(p paramSpec) bool { return p.starCount == 0 && p.name == keyword.Name }); {
		case i < 0:
			extra = append(extra, keyword)
		case values[i] != nil:
			return nil, f.newUsageError("%s got multiple values for argument %s", f.name, keyword.Name)
		default:
			values[i] = keyword.Value
		}
	}
	for i, p := range f.params {
		switch {
		case p.starCount == 2:
			values[i], extra = extra.ToDict(), nil
		case values[i] == nil && p.isOptional:
			values[i] = p.defaultValue
		case values[i] == nil && len(extra) == 0 || values[i] == nil && f.takesAnyKeyword():
			return nil, f.newUsageError("%s requires the argument %s", f.name, p.name)
		}
	}
	if len(extra) > 0 {
		return nil, f.newUsageError("%s has no parameter %s", f.name, extra[0].Name)
	}
	return values, nil
}

func (f *Function) takesAnyKeyword() bool { return f.params[len(f.params)-1].starCount == 2 }

func (f *Function) newUsageError(format string, args ...any) error {
	err := diag.New(TypeError, format, args...)
	if f.Describe == nil {
		return err
	}
	signature, _ := f.Describe()
	return err.WithHint("the signature is %s", signature)
}

// NewOptionalArgsFunction wraps a function whose parameters are all optional. f receives the non-None arguments by
// name. Parameters after a "*" in names are keyword-only.
func NewOptionalArgsFunction(name string, names []string, doc string, f func(passed Keywords) (Value, error)) *Function {
	function := &Function{Doc: doc, name: name}
	var keywords []Parameter
	for _, paramName := range names {
		if paramName != "*" {
			function.params = append(function.params, paramSpec{name: paramName, isOptional: true})
			keywords = append(keywords, Parameter{Name: paramName})
		}
	}
	function.Describe = func() (string, []Parameter) { return name + "(" + strings.Join(names, ", ") + ")", keywords }
	function.rawBody = func(args starlark.Tuple, named Keywords) (Value, error) {
		if starIndex := slices.Index(names, "*"); starIndex >= 0 && len(args) > starIndex {
			return nil, function.newUsageError("%s takes its options as keyword arguments", name)
		}
		values, err := function.bindArguments(args, named)
		if err != nil {
			return nil, err
		}
		var passed Keywords
		for i, value := range values {
			if value != nil && value != None {
				passed = append(passed, Keyword{keywords[i].Name, value})
			}
		}
		return f(passed)
	}
	return function
}
