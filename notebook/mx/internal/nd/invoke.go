package nd

import (
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/opcall"
	"github.com/glassnet/glassnet/notebook/python"
)

// Apply starts a single-output operator with a as its first input.
func (a *Array) Apply(name string, attrs graph.Attrs, others ...*ndarray.Array) (*Array, error) {
	result, err := a.ns.env.InvokeByName(name, attrs, nil, append([]*ndarray.Array{a.Data}, others...)...)
	if err != nil {
		return nil, err
	}
	return a.ns.Wrap(result), nil
}

func (ns *Namespace) invokeOperator(entry opcall.EntryPoint, args starlark.Tuple, keywords python.Keywords) (python.Value, error) {
	var out base.OneOrMany[Operand]
	var ctx base.Device
	op, extras := entry.Op, map[string]any{"out": &out, "name": new(base.Ignored[string])}
	if opcall.HasAttribute(op, "ctx") { // any other operator runs on its inputs' device
		extras["ctx"] = &ctx
	}
	call, err := ns.operators.ParseArguments(entry, args, keywords, extras)
	if err != nil {
		return nil, err
	}
	invocation := executor.Invocation{Op: op, Attrs: call.Attrs, Device: ns.env.ResolveDevice(ctx)}
	for i, input := range call.Inputs {
		if err := new(Operand).Unpack(nil, python.ToValue(input)); err != nil {
			return nil, python.PrefixError(fmt.Sprintf("%s: input %d", op.Name, i+1), err)
		}
		invocation.In = append(invocation.In, input.AsHandle().Data)
	}
	for _, a := range out {
		invocation.Out = append(invocation.Out, a.Data)
	}
	if random := strings.HasPrefix(op.Name, "_random_"); random && len(invocation.In) > len(opcall.SampleInputs(op)) {
		return nil, diag.New(python.TypeError, "the parameters of %s must be numbers", op.Name).
			WithHint("scale and shift the samples, as in loc + scale * mx.nd.random.normal(shape=loc.shape)")
	} else if random && len(invocation.In) == 0 && len(out) == 0 && call.Attrs["shape"] == "" {
		call.Attrs["shape"] = "(1,)"
	}
	results, err := ns.env.Invoke(invocation)
	if len(out) > 0 {
		return base.UnwrapSingle(sliceutil.Map(out, func(o Operand) *Array { return o.Array })), err
	}
	return base.UnwrapSingle(sliceutil.Map(results, ns.Wrap)), err
}
