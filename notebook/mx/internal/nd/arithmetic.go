package nd

import (
	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

// unsupportedOperatorHints maps each Python operator that MXNet's NDArray lacks to an equivalent expression.
var unsupportedOperatorHints = map[string]string{
	"&": "mx.nd.logical_and(x, y)", "|": "mx.nd.logical_or(x, y)", "^": "mx.nd.logical_xor(x, y)", "~": "mx.nd.logical_not(x)",
	"//": "(x / y).floor()",
}

// ApplyOperator implements Python's operators. An augmented assignment writes to a in place.
func (a *Array) ApplyOperator(op string, other python.Value, reflected bool) (python.Value, error) {
	baseOp, isAssignment, err := array.ParseOperator[*Array](op, other)
	if err != nil {
		return nil, err
	}
	switch {
	case other == nil && op == "+":
		return a, nil
	case other == nil && op == "abs":
		return a.Apply("abs", nil)
	case other == nil && op == "-":
		baseOp, other = "*", starlark.Float(-1)
	case unsupportedOperatorHints[baseOp] != "":
		return nil, diag.New(python.TypeError, "an NDArray has no operator %s", baseOp).WithHint("write %s", unsupportedOperatorHints[baseOp])
	}
	name, attrs, in := a.selectOperator(baseOp, other, reflected)
	switch {
	case name == "":
		return nil, nil
	case !isAssignment || baseOp == "@":
		return a.Apply(name, attrs, in[1:]...)
	case a.Data.Storage() == ndarray.Dense:
		_, err := a.ns.env.InvokeByName(name, attrs, a.Data, in...)
		return a, err
	}
	result, err := a.ns.env.InvokeByName(name, attrs, nil, in...)
	if err != nil {
		return nil, err
	}
	return a, a.ns.env.CopyInto(a.Data, result)
}

func (a *Array) selectOperator(op string, other python.Value, reflected bool) (string, graph.Attrs, []*ndarray.Array) {
	operators, known := base.ArithmeticOps[op]
	right, isSameType := other.(*Array)
	switch {
	case known && python.IsNumber(other):
		name, attrs := operators.SelectScalarOp(other, reflected)
		return name, attrs, []*ndarray.Array{a.Data}
	case !isSameType:
		return "", nil, nil
	case op == "@" && len(a.Data.Shape()) <= 2 && len(right.Data.Shape()) <= 2:
		return "dot", nil, []*ndarray.Array{a.Data, right.Data}
	case op == "@":
		return "batch_dot", nil, []*ndarray.Array{a.Data, right.Data}
	case a.Data.Storage().IsSparse() && a.Data.Shape().Equal(right.Data.Shape()):
		return operators.SameShapeName, nil, []*ndarray.Array{a.Data, right.Data}
	}
	return operators.BroadcastName, nil, []*ndarray.Array{a.Data, right.Data}
}
