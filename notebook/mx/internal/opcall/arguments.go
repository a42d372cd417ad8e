package opcall

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/python"
)

// Call holds the parsed arguments of an operator call. An absent input is nil.
type Call[T comparable] struct {
	Op     *graph.Op
	Inputs []T
	Attrs  graph.Attrs
}

// ParseArguments interprets leading arguments of type T as inputs, and the remaining ones as attributes in MXNet's order.
// Keywords may name either. Extras maps other parameters, such as out, to their target pointers.
func (f *Frontend[T]) ParseArguments(entry EntryPoint, args starlark.Tuple, keywords python.Keywords, extras map[string]any,
) (Call[T], error) {
	op := entry.Op
	call, attributes := Call[T]{Op: op, Attrs: graph.Attrs{}}, op.Attributes()
	// A NumPy array after the inputs is a tuple attribute, such as a shape.
	isAttributeArray := func(v python.Value) bool {
		return np.IsArray(v) && !op.Variadic && len(call.Inputs) >= len(SampleInputs(op))
	}
	if len(args) > 0 && op.Variadic {
		if items, isSequence := python.AsSequence(args[0]); isSequence {
			args = slices.Concat(items, args[1:])
		}
	}
	noneIsAttribute := len(attributes) > 0 && (attributes[0].Default == "None" || strings.HasSuffix(attributes[0].Type, "None"))
	for ; len(args) > 0; args = args[1:] {
		input, ok := any(args[0]).(T)
		if isAttributeArray(args[0]) || !ok && (args[0] != python.None || noneIsAttribute && !slices.ContainsFunc(args, base.IsOperand)) {
			break
		}
		call.Inputs = append(call.Inputs, input)
	}
	if len(args) > 0 && (base.IsOperand(args[0]) && !isAttributeArray(args[0]) || len(call.Inputs) == 0 && len(SampleInputs(op)) > 0) {
		return call, python.PrefixError(op.Name, python.NewTypeMismatch(f.config.InputDescription, args[0]).
			WithHint("mx.sym takes symbols and mx.nd takes NDArrays; mx.nd.array makes one of a list or a NumPy array"))
	}
	keywords, err := entry.appendPositional(args, keywords)
	if err == nil {
		err = f.env.TakeKeywords(&keywords, extras)
	}
	if err != nil {
		return call, err
	}
	var named python.Keywords
	for _, keyword := range keywords {
		if _, ok := any(keyword.Value).(T); ok && (!np.IsArray(keyword.Value) || !HasAttribute(op, keyword.Name)) {
			named = append(named, keyword)
		} else if err := f.setAttribute(&call, keyword); err != nil {
			return call, python.PrefixError(op.Name+": "+keyword.Name, err)
		}
	}
	err = call.assignNamedInputs(named)
	for len(call.Inputs) > 0 && call.Inputs[len(call.Inputs)-1] == *new(T) {
		call.Inputs = call.Inputs[:len(call.Inputs)-1]
	}
	return call, cmp.Or(err, call.checkInputCount())
}

// checkInputCount verifies num_args for an operator whose input count is not derived from its attributes.
func (c *Call[T]) checkInputCount() error {
	if count, hasCount := c.Attrs[graph.CountAttr]; hasCount && c.Op.Inputs == nil && count != strconv.Itoa(len(c.Inputs)) {
		return diag.New("bad-inputs", "%s: %s is %s, but the call has %s", c.Op.Name, graph.CountAttr, count,
			diag.FormatCount(len(c.Inputs), "input"))
	}
	return nil
}

func (f *Frontend[T]) setAttribute(c *Call[T], keyword python.Keyword) (err error) {
	takesNone := slices.ContainsFunc(c.Op.Attributes(), func(a graph.Attribute) bool {
		return a.Name == keyword.Name && (a.Required || strings.HasSuffix(a.Type, " or None") && !strings.HasPrefix(a.Type, "tuple"))
	})
	if base.IsOperand(keyword.Value) && !np.IsArray(keyword.Value) {
		return python.NewTypeMismatch(f.config.InputDescription, keyword.Value)
	} else if keyword.Value != python.None || takesNone {
		c.Attrs[ToAnnotationKey(keyword.Name)], err = FormatAttribute(f.env.Machine, keyword.Value)
	}
	return err
}

func (c *Call[T]) assignNamedInputs(named python.Keywords) error {
	if len(named) == 0 {
		return nil
	}
	// The input names depend on the attributes, so read them from a temporary node.
	probe, err := c.Op.New(graph.Draft{Attrs: c.Attrs})
	if err != nil && c.Op.Inputs == nil {
		return diag.New(python.TypeError, "%s takes its inputs by position, not as %s=", c.Op.Name, named[0].Name)
	} else if err != nil {
		return err
	}
	names := probe.InputNames()
	c.Inputs = append(c.Inputs, make([]T, max(0, len(names)-len(c.Inputs)))...)
	for _, keyword := range named {
		i := slices.Index(names, keyword.Name)
		if i < 0 {
			return diag.New("bad-inputs", "%s has no input %s with these attributes", c.Op.Name, keyword.Name).Suggest(keyword.Name, names)
		} else if c.Inputs[i] != *new(T) {
			return diag.New(python.TypeError, "%s got %s twice", c.Op.Name, keyword.Name)
		}
		c.Inputs[i] = any(keyword.Value).(T)
	}
	return nil
}
