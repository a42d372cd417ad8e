package fusion

import (
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/linalg"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

const (
	fusedConvolutionName = "_fused_convolution"
	fusedMatMulName      = "_fused_product"
	residualSuffix       = "_add"
)

type epilogueAttrs struct {
	Scaled  bool `attr:"scaled" doc:"Whether each output channel's weights are scaled."`
	Shifted bool `attr:"shifted" doc:"Whether each output channel is shifted."`
}

func registerEpilogueOps(registry *graph.Registry) {
	for _, residual := range []bool{false, true} {
		filter := newEpilogueOp(fusedConvolutionName, "a convolution", residual,
			opbuild.PairKernels(buildFusedConvolution[float32], buildFusedConvolution[float64]))
		filter.Layouts = &graph.Layouts{Native: true, FixedIn: []int{1, 2, 3}}
		if residual {
			filter.Layouts.FixedIn = []int{1, 3, 4}
		}
		registry.MustAdd(filter)
		registry.MustAdd(newEpilogueOp(fusedMatMulName, "a matrix product", residual,
			opbuild.PairKernels(buildFusedMatMul[float32], buildFusedMatMul[float64])))
	}
}

func newEpilogueOp(name, description string, residual bool, dense graph.Kernels) *graph.Op {
	op := &graph.Op{
		Name: name, Internal: true, Attrs: epilogueAttrs{}, Dense: dense,
		Doc: "Runs " + description + " and the operators after it, which it holds, in one kernel.",
		BatchSplit: func(n *graph.Node, in, out []ndarray.Spec, train bool) *graph.BatchSplit {
			if first, _ := opbuild.GetFusedEndpoints(n); first.Op.BatchSplit(first, in[:2], out, train) == nil {
				return nil
			}
			return opbuild.NewBatchSplit(in, out, func(i int) bool { return i == 0 || residual && i == 2 })
		},
		Inputs: func(n *graph.Node) []string {
			a := graph.AttrsOf[epilogueAttrs](n)
			present := map[string]bool{"data": true, "weight": true, "residual": residual, "bias": a.Shifted, "scale": a.Scaled}
			return slices.DeleteFunc([]string{"data", "weight", "residual", "bias", "scale"}, func(name string) bool {
				return !present[name]
			})
		},
	}
	if residual {
		op.Name, op.InPlace = name+residualSuffix, graph.Always(graph.Alias{In: 2})
	}
	return op
}

// getFirstMemberSignature returns the signature that the first operator of a fused node would have.
func getFirstMemberSignature(sig *graph.Signature) *graph.Signature {
	inner := *sig
	inner.Node, _ = opbuild.GetFusedEndpoints(sig.Node)
	return &inner
}

func buildFusedConvolution[T kernels.Float](sig *graph.Signature) (*graph.Primitive, error) {
	inner := getFirstMemberSignature(sig)
	if opbuild.IsOp(inner.Node, "Deconvolution") {
		f := kernels.NewConvGradData[T](sig.Machine, nn.GetDeconvolutionShape(inner, sig.In[0], sig.Out[0]))
		return buildEpiloguePrimitive(sig, f, f.Workspace(), f.RunFused), nil
	}
	f := kernels.NewConv[T](sig.Machine, nn.GetConvolutionShape(inner, sig.In[0], sig.Out[0]))
	return buildEpiloguePrimitive(sig, f, f.Workspace(), f.RunFused), nil
}

func buildFusedMatMul[T kernels.Float](sig *graph.Signature) (*graph.Primitive, error) {
	var shape kernels.MatMulShape
	if first, _ := opbuild.GetFusedEndpoints(sig.Node); opbuild.IsOp(first, "dot") {
		shape = graph.AttrsOf[linalg.DotAttrs](first).MatMulShape(sig.In[0].Shape, sig.In[1].Shape, 0)
	} else {
		rows, in, out := nn.GetFullyConnectedSizes(sig.In[1], sig.Out[0])
		shape = kernels.MatMulShape{Batch: 1, M: rows, N: out, K: in, TransB: true}
	}
	product := kernels.NewMatMul[T](sig.Machine, shape)
	indices := findOperandIndices(sig.Node, 0)
	if product.ShouldPrepack() || indices.scale != absent {
		return buildEpiloguePrimitive(sig, product, 0, product.RunPackedFused), nil
	}
	p := &graph.Primitive{Name: product.Name(), InPlace: true}
	_, last := opbuild.GetFusedEndpoints(sig.Node)
	work, activation := opbuild.ReserveTemp[T](p, product.Workspace()), getActivation[T](last)
	p.Run = func(c *graph.Call) error {
		e := kernels.Epilogue[T]{Bias: c.Input[T](indices.bias), Residual: c.Input[T](indices.residual), Activation: activation}
		product.RunFused(c.Output[T](0), c.Input[T](indices.data), c.Input[T](indices.weight), e, work.Values(c))
		return nil
	}
	return p, nil
}

// scaledPacker is a kernel whose weights can be scaled as they are packed.
type scaledPacker[T kernels.Float] interface {
	Name() string
	PackedLen() int
	PackScaled(packed, weights, scale []T)
}

// operandIndices holds the input indices of a kernel with an epilogue. A missing operand has index absent.
type operandIndices struct{ data, weight, residual, bias, scale int }

const absent = math.MaxInt32

// findOperandIndices looks up the operands of a convolution or a fused node by name, and adds first to their indices.
func findOperandIndices(n *graph.Node, first int) operandIndices {
	indexOf := func(name string) int {
		if i := slices.Index(n.InputNames(), name); i >= 0 {
			return first + i
		}
		return absent
	}
	return operandIndices{indexOf("data"), indexOf("weight"), indexOf("residual"), indexOf("bias"), indexOf("scale")}
}

type fusedRun[T kernels.Float] func(dst, src, packed []T, e kernels.Epilogue[T], work []T)

func buildEpiloguePrimitive[T kernels.Float](sig *graph.Signature, kernel scaledPacker[T], workspace int, run fusedRun[T]) *graph.Primitive {
	p := &graph.Primitive{InPlace: true, Packing: &graph.Packing{}}
	p.Run = addEpilogueKernel(p, sig.Node, 0, 0, kernel, workspace, run)
	return p
}

// addEpilogueKernel adds a node's packing and temp space to p. It returns the step that writes the node's result,
// starting at element firstOutput of the output. Such steps share one temp space.
func addEpilogueKernel[T kernels.Float](p *graph.Primitive, n *graph.Node, firstInput, firstOutput int,
	kernel scaledPacker[T], workspace int, run fusedRun[T],
) opbuild.Step {
	operands, data := addPacking(p, n, firstInput, kernel), findOperandIndices(n, firstInput).data
	p.Name, p.TempBytes = kernel.Name(), max(p.TempBytes, workspace*ndarray.DTypeOf[T]().Size())
	return func(c *graph.Call) error {
		layer := operands(c)
		run(c.Output[T](0)[firstOutput:], c.Input[T](data), layer.Packed, layer.Epilogue, ndarray.As[T](c.Temp))
		return nil
	}
}

type layerOperands[T kernels.Float] func(c *graph.Call) kernels.LayerArgs[T]

// addPacking adds a node's weight packing to p, and returns a function that gets the packed weights and the epilogue
// from a call.
func addPacking[T kernels.Float](p *graph.Primitive, n *graph.Node, firstInput int, kernel scaledPacker[T]) layerOperands[T] {
	indices, length := findOperandIndices(n, firstInput), kernel.PackedLen()
	_, last := opbuild.GetFusedEndpoints(n)
	activation, from, packEarlier := getActivation[T](last), p.Packing.Bytes, p.Packing.Run
	packed := func(c *graph.Call) []T { return ndarray.As[T](c.Packed[from:])[:length] }
	p.Packing.Bytes += ndarray.Align(length * ndarray.DTypeOf[T]().Size())
	p.Packing.Inputs = append(p.Packing.Inputs, indices.weight)
	if indices.scale != absent {
		p.Packing.Inputs = append(p.Packing.Inputs, indices.scale)
	}
	p.Packing.Run = func(c *graph.Call) {
		if packEarlier != nil {
			packEarlier(c)
		}
		kernel.PackScaled(packed(c), c.Input[T](indices.weight), c.Input[T](indices.scale))
	}
	return func(c *graph.Call) kernels.LayerArgs[T] {
		e := kernels.Epilogue[T]{Bias: c.Input[T](indices.bias), Residual: c.Input[T](indices.residual), Activation: activation}
		return kernels.LayerArgs[T]{Packed: packed(c), Epilogue: e}
	}
}
