package numpy

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elementwise"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

func promoteToBool(*graph.Node, ndarray.DType) ndarray.DType { return ndarray.Bool }

// promoteWithScalar returns the common dtype, or a float dtype if the node has a float scalar attribute.
func promoteWithScalar(n *graph.Node, common ndarray.DType) ndarray.DType {
	if n.Op.Attrs == nil {
		return common
	}
	if elementwise.DeclaresFloatScalar(n) || !elementwise.HasIntegerScalar(n) {
		return opbuild.PromoteToFloat(n, common)
	}
	if common == ndarray.Bool {
		return ndarray.Int64
	}
	return common
}

// binaryNames maps each NumPy name to the stems of the legacy broadcast and scalar operators. The NumPy name also gets
// a _scalar variant, and a reversed one with the prefix r if the legacy operator has one.
var binaryNames = []struct {
	name, broadcast, scalar string
	result                  func(*graph.Node, ndarray.DType) ndarray.DType
}{
	{"add", "add", "plus", promoteWithScalar}, {"subtract", "sub", "minus", promoteWithScalar},
	{"multiply", "mul", "mul", promoteWithScalar},
	{"true_divide", "div", "div", opbuild.PromoteToFloat}, {"power", "power", "power", promoteWithScalar},
	{"mod", "mod", "mod", promoteWithScalar},
	{"maximum", "maximum", "maximum", promoteWithScalar}, {"minimum", "minimum", "minimum", promoteWithScalar},
	{"equal", "equal", "equal", promoteToBool}, {"not_equal", "not_equal", "not_equal", promoteToBool},
	{"greater", "greater", "greater", promoteToBool}, {"greater_equal", "greater_equal", "greater_equal", promoteToBool},
	{"less", "lesser", "lesser", promoteToBool}, {"less_equal", "lesser_equal", "lesser_equal", promoteToBool},
	{"logical_and", "logical_and", "logical_and", promoteToBool}, {"logical_or", "logical_or", "logical_or", promoteToBool},
	{"logical_xor", "logical_xor", "logical_xor", promoteToBool},
}

// registerDerived registers a copy of legacy with NumPy's dtype rules, and without sparse kernels or chain fusion.
func registerDerived(registry *graph.Registry, name string, legacy graph.Op, result func(*graph.Node, ndarray.DType) ndarray.DType) {
	legacy.Equivalent, legacy.Elementwise = legacy.Name, nil
	legacy.Doc = "As " + legacy.Name + ", with NumPy's rules for dtypes."
	legacy.Name, legacy.Aliases, legacy.Sparse, legacy.Type = name, nil, nil, opbuild.NewPromotingTypeRule(0, result)
	if legacy.Backward != nil {
		backward := *legacy.Backward
		backward.Name, backward.Sparse = "", nil
		legacy.Backward = &backward
	}
	registry.MustAdd(&legacy)
}

// registerElementwise adds operators that differ from the legacy ones only in dtypes: operands may have different
// dtypes, and comparisons return bool.
func registerElementwise(registry *graph.Registry) {
	for _, b := range binaryNames {
		registerDerived(registry, "_npi_"+b.name, *registry.Lookup("broadcast_" + b.broadcast), b.result)
		for _, side := range []string{"", "r"} {
			if legacy := registry.Lookup("_" + side + b.scalar + "_scalar"); legacy != nil {
				op := *legacy
				if registry.Lookup("broadcast_"+b.broadcast).Backward == nil {
					op.Dense.Int64When = elementwise.HasIntegerScalar // an integer may be compared with 0.5
				}
				registerDerived(registry, "_npi_"+side+b.name+"_scalar", op, b.result)
			}
		}
	}
	exp := elementwise.UnaryDef{Name: "exp", Doc: "", Forward: elemfunc.Exp, Gradient: elemfunc.Multiply,
		Traits: elementwise.GradientReadsOutput}
	negative := elementwise.UnaryDef{Name: "negative", Doc: "", Forward: elemfunc.Negate, Gradient: elemfunc.Negate, Traits: 0}
	for _, u := range append(slices.Clip(elementwise.UnaryDefs), exp, negative) {
		switch u.Name {
		case "rsqrt", "rcbrt", "softsign", "erf", "erfinv", "gamma", "gammaln", "round": // model files use the legacy names
		case "abs":
			registerDerived(registry, "_npi_absolute", *u.NewOp(), promoteWithScalar)
		case "relu":
			registerDerived(registry, "_npx_relu", *u.NewOp(), promoteWithScalar)
		case "sigmoid":
			registerDerived(registry, "_npx_sigmoid", *u.NewOp(), opbuild.PromoteToFloat)
		case "logical_not":
			registerDerived(registry, "_npi_logical_not", *u.NewOp(), promoteToBool)
		case "negative", "sign", "square", "reciprocal", "rint", "ceil", "floor", "trunc", "fix":
			registerDerived(registry, "_npi_"+u.Name, *u.NewOp(), promoteWithScalar)
		default:
			registerDerived(registry, "_npi_"+u.Name, *u.NewOp(), opbuild.PromoteToFloat)
		}
	}
	registerWhere(registry)
}

func registerWhere(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "_npi_where", Doc: "Takes x where the condition is not zero, and y elsewhere. All three broadcast.",
		Inputs: graph.Always("condition", "x", "y"), Resources: opbuild.TempSpace,
		Shape: opbuild.NewRankedShapeRule(func(_ *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
			shape, compatible := ndarray.BroadcastShapes(in...)
			if !compatible {
				return nil, opbuild.NewShapeError("the shapes %v do not broadcast together", in)
			}
			return shape, nil
		}),
		Type: func(t *graph.Types) error {
			t.Same([]int{1, 2}, opbuild.FirstOperand)
			return nil
		},
		Dense: opbuild.NewAnyKernels(func(p *opbuild.Program) {
			out := p.Output(0)
			elementwise.EmitSelect(p, out, p.EmitBroadcast(elementwise.EmitBoolMask(p, 0), out.Shape),
				p.EmitBroadcast(p.Input(1), out.Shape), p.EmitBroadcast(p.Input(2), out.Shape))
		}),
		Backward: &graph.Backward{
			Reads: opbuild.ReadsGradientAndInput, Resources: opbuild.TempSpace,
			Dense: opbuild.NewPerOutputKernels(func(p *opbuild.Program, i int) {
				if i == 0 {
					p.EmitZero(0)
					return
				}
				p.DType = p.Out[i].DType
				p.EmitSum(elemfunc.NewBinary(func(g, condition float64) float64 {
					if (condition != 0) == (i == 1) {
						return g
					}
					return 0
				}),
					p.Output(i), p.Input(0), p.Input(1))
			}),
		},
	})
	for side, name := range []string{"_npi_where_lscalar", "_npi_where_rscalar"} {
		opbuild.RegisterComposite(registry, name, "As _npi_where, with a number for "+[]string{"x.", "y."}[side], elementwise.ScalarAttrs{},
			graph.Always("condition", "data"),
			func(b *graph.Builder, n *graph.Node) graph.Value {
				branches := []graph.Value{n.Inputs[1], n.Inputs[1]}
				branches[side] = opbuild.ApplyFullLike(b, n.Inputs[1], graph.AttrsOf[elementwise.ScalarAttrs](n).Scalar)
				return b.Apply("_npi_where", nil, n.Inputs[0], branches[0], branches[1])
			})
	}
}
