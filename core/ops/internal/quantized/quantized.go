// Package quantized holds the operators in graphs that MXNet's MKL-DNN back end has quantized or fused. A quantized
// array is three values: the integers, and the minimum and maximum of their real range. The operators compute in
// float32.
package quantized

import (
	"cmp"
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elementwise"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
)

type quantizeAttrs struct {
	Type string   `attr:"out_type" default:"int8" oneof:"auto int8 uint8 int32" doc:"The type of the result; auto is uint8 if the calibrated range has no negative number, and else int8."`
	Min  *float64 `attr:"min_calib_range" default:"None" doc:"The calibrated minimum; by default the data's minimum."`
	Max  *float64 `attr:"max_calib_range" default:"None" doc:"The calibrated maximum; by default the data's maximum."`
}

func (a *quantizeAttrs) isCalibrated() bool { return a.Min != nil && a.Max != nil }

func (a *quantizeAttrs) dtype() ndarray.DType {
	if dtype, err := ndarray.ParseDType(a.Type); err == nil {
		return dtype
	}
	if a.isCalibrated() && *a.Min >= 0 {
		return ndarray.Uint8
	}
	return ndarray.Int8
}

type dequantizeAttrs struct {
	Type string `attr:"out_type" default:"float32" oneof:"float32" doc:"The type of the result."`
}

// quantParams maps each integer q in [minLevel, maxLevel] to offset + q*scale.
type quantParams struct{ offset, scale, minLevel, maxLevel float64 }

// newQuantParams is affine for uint8, and symmetric for the signed dtypes.
func newQuantParams(dtype ndarray.DType, low, high float64) quantParams {
	if dtype == ndarray.Uint8 {
		return quantParams{low, (high - low) / 255, 0, 255}
	}
	maxLevel := float64(math.MaxInt8)
	if dtype == ndarray.Int32 {
		maxLevel = math.MaxInt32
	}
	return quantParams{0, max(math.Abs(low), math.Abs(high)) / maxLevel, -maxLevel, maxLevel}
}

func emitQuantize(p *opbuild.Program) {
	a, dtype, out, bounds := graph.AttrsOf[quantizeAttrs](p.Node), p.DType, p.Output(0), [2]opbuild.View{p.Output(1), p.Output(2)}
	if p.In[0].DType != ndarray.Float32 {
		p.Err = diag.New("bad-dtype", "data must be float32, got %v", p.In[0].DType)
		return
	}
	p.DType = ndarray.Float32
	calibration, reducers := [2]*float64{a.Min, a.Max}, [2]elemfunc.Func{elemfunc.Minimum, elemfunc.Maximum}
	for i, bound := range bounds {
		switch {
		case len(p.In) == 3:
			p.EmitCopy(bound, p.Input(1+i))
		case a.isCalibrated():
			p.EmitCopy(bound, p.NewConstant(*calibration[i]))
		default:
			p.EmitReduce(opbuild.Reducer{Func: reducers[i]}, bound, p.Input(0).Reshape(out.Size()))
		}
	}
	readParams := func(c *graph.Call) quantParams {
		return newQuantParams(dtype, float64(bounds[0].Values[float32](c)[0]), float64(bounds[1].Values[float32](c)[0]))
	}
	p.AddParallelStep(out.Size(), opbuild.ScalarGrain, func(c *graph.Call, _, lo, hi int) {
		g, bytes := readParams(c), out.Bytes(c)
		inverseScale, int32s := 0.0, ndarray.As[int32](bytes)
		if g.scale > 0 {
			inverseScale = 1 / g.scale
		}
		for i, x := range c.Input[float32](0)[lo:hi] {
			if q := int32(min(max(math.Round((float64(x)-g.offset)*inverseScale), g.minLevel), g.maxLevel)); dtype == ndarray.Int32 {
				int32s[lo+i] = q
			} else {
				bytes[lo+i] = byte(q)
			}
		}
	})
	p.AddStep(func(c *graph.Call) error {
		g := readParams(c)
		bounds[0].Values[float32](c)[0], bounds[1].Values[float32](c)[0] = float32(g.offset+g.minLevel*g.scale),
			float32(g.offset+g.maxLevel*g.scale)
		return nil
	})
}

func emitDequantize(p *opbuild.Program) {
	dtype := p.In[0].DType
	p.AddStep(func(c *graph.Call) error {
		g, out := newQuantParams(dtype, float64(c.Input[float32](1)[0]), float64(c.Input[float32](2)[0])), c.Output[float32](0)
		ndarray.CastInto(out, c.In[0])
		kernels.ApplyUnary(c.Machine, kernels.Affine, out, out, float32(g.scale), float32(g.offset))
		return nil
	})
}

var (
	quantizedInputs  = graph.Always("data", "min_range", "max_range")
	quantizedOutputs = graph.Always("output", "min_output", "max_output")
)

// setRangeRules sets the inference rules of an operator whose operands after the first are range bounds.
func setRangeRules(op *graph.Op, result func(n *graph.Node) ndarray.DType) *graph.Op {
	op.Shape = func(s *graph.Shapes) error {
		s.Same(opbuild.FirstOperand, opbuild.FirstOperand)
		setRanges(s.SetIn, s.SetOut, len(s.In), len(s.Out), ndarray.Shape{1})
		return nil
	}
	op.Type = func(t *graph.Types) error {
		t.SetOut(0, result(t.Node))
		setRanges(t.SetIn, t.SetOut, len(t.In), len(t.Out), ndarray.Float32)
		return nil
	}
	return op
}

func setRanges[T any](setIn, setOut func(int, T), inputs, outputs int, value T) {
	for i := 1; i < inputs; i++ {
		setIn(i, value)
	}
	for i := 1; i < outputs; i++ {
		setOut(i, value)
	}
}

// applyRequantize quantizes y to the node's calibrated range. Without one it uses int32, whose rounding error is
// negligible.
func applyRequantize(b *graph.Builder, n *graph.Node, y graph.Value, uncalibrated, calibrated string) []graph.Value {
	attrs := graph.Attrs{"out_type": uncalibrated}
	if low, high := n.Attrs["min_calib_range"], n.Attrs["max_calib_range"]; cmp.Or(low, "None") != "None" &&
		cmp.Or(high, "None") != "None" {
		attrs = graph.Attrs{"out_type": calibrated, "min_calib_range": low, "max_calib_range": high}
	}
	return b.Apply("_contrib_quantize_v2", attrs, y).Node.Outs()
}

// registerQuantizedOp registers the quantized form of floatOp, whose inputs are the operands and then the range of
// each.
func registerQuantizedOp(registry *graph.Registry, name, floatOp string, attrs any, operands func(n *graph.Node) []string) {
	registry.MustAdd(&graph.Op{
		Name: "_contrib_quantized_" + name, Doc: "Computes " + floatOp + " on quantized arrays, through float32.",
		Attrs: attrs, Outputs: quantizedOutputs,
		Inputs: func(n *graph.Node) []string {
			names := operands(n)
			for _, operand := range slices.Clone(names) {
				names = append(slices.Clip(names), "min_"+operand, "max_"+operand)
			}
			return names
		},
		Expand: func(b *graph.Builder, n *graph.Node) []graph.Value {
			count := len(n.Inputs) / 3
			inputs := make([]graph.Value, count)
			for i := range inputs {
				inputs[i] = b.Apply("_contrib_dequantize", nil, n.Inputs[i], n.Inputs[count+2*i], n.Inputs[count+2*i+1])
			}
			return applyRequantize(b, n, b.Apply(floatOp, n.Attrs, inputs...), "int32", "int8")
		},
	})
}

type fusedAttrs struct {
	Quantized   bool   `attr:"quantized" default:"False" doc:"Whether the data and the result are quantized."`
	FloatOutput bool   `attr:"enable_float_output" default:"False" doc:"Whether the result is float32 although the data is quantized."`
	FloatType   string `attr:"enabled_float_output" default:"" doc:"MXNet 2's form of enable_float_output."`
	Sum         bool   `attr:"with_sum" default:"False" doc:"Whether the last operand is added to the result."`
	SumIsData   bool   `attr:"dedup_sum" default:"False" doc:"Whether that operand is the data, and is not listed again."`
	BatchNorm   bool   `attr:"with_bn" default:"False" doc:"Has no effect: the subgraph defines the computation."`
	Relu        bool   `attr:"with_relu" default:"False" doc:"See with_bn."`
	Act         bool   `attr:"with_act" default:"False" doc:"See with_bn."`
	Eltwise     bool   `attr:"with_eltwise" default:"False" doc:"See with_bn."`
	LastRelu    bool   `attr:"with_postsum_relu" default:"False" doc:"See with_bn."`
	LastAct     bool   `attr:"with_postsum_act" default:"False" doc:"See with_bn."`
	ByChannel   *bool  `attr:"channel_wise_quantize" default:"None" doc:"Has no effect: float weights are used as they are."`
}

func (a *fusedAttrs) Validate() error {
	if a.FloatType != "" && a.FloatType != "float32" {
		return opbuild.NewAttributeError("enabled_float_output must be float32, got %q", a.FloatType)
	}
	return nil
}

func (a *fusedAttrs) hasQuantizedOutput() bool {
	return a.Quantized && !a.FloatOutput && a.FloatType == ""
}

// expandFused inlines a subgraph whose inputs are its variables, the summand last, and then the ranges.
func expandFused(b *graph.Builder, n *graph.Node) []graph.Value {
	a := graph.AttrsOf[fusedAttrs](n)
	if len(n.Subgraphs) != 1 || len(n.Subgraphs[0].Outputs) != 1 {
		b.Fail(diag.New("bad-inputs", "the node must hold one subgraph, with one output"))
		return nil
	}
	inner := n.Subgraphs[0]
	variables, summand := inner.Variables(), (*graph.Node)(nil)
	for _, sum := range inner.Nodes {
		if index := slices.IndexFunc(sum.Inputs, func(v graph.Value) bool { return v.Node.IsVariable() }); a.Sum && index >= 0 && len(sum.Inputs) == 2 && opbuild.IsOp(sum, "elemwise_add", "_npi_add") {
			summand = sum.Inputs[index].Node
		}
	}
	if summand != nil {
		if variables = slices.DeleteFunc(variables, func(v *graph.Node) bool { return v == summand }); !a.SumIsData {
			variables = append(variables, summand)
		}
	}
	ranges := n.Inputs[min(len(variables), len(n.Inputs)):]
	if len(variables) == 0 || len(n.Inputs) < len(variables) || len(ranges)%2 == 1 || len(ranges) > 2*len(variables) {
		b.Fail(diag.New("bad-inputs", "the subgraph has %s, but the node has %s", diag.FormatCount(len(variables), "variable"),
			diag.FormatCount(len(n.Inputs), "input")))
		return nil
	}
	inputs, values := slices.Clone(n.Inputs), map[string]graph.Value{}
	for k := 0; k < len(ranges); k += 2 {
		index := k / 2
		if k > 0 && k == len(ranges)-2 && summand != nil && !a.SumIsData {
			index = len(variables) - 1
		}
		inputs[index] = b.Apply("_contrib_dequantize", nil, inputs[index], ranges[k], ranges[k+1])
	}
	if summand != nil {
		values[summand.Name] = inputs[0]
	}
	for i, variable := range variables {
		values[variable.Name] = inputs[i]
	}
	y := inner.Substitute(values, func(name string) string { return n.Name + "/" + name })
	if !a.hasQuantizedOutput() {
		return y
	}
	last := inner.Outputs[0].Node
	isNonNegative := last.Attrs["act_type"] == "relu" || opbuild.IsOp(last, "relu") || opbuild.IsOp(last, "clip") &&
		graph.AttrsOf[elementwise.ClipAttrs](last).Min.Float64() >= 0
	if isNonNegative {
		return applyRequantize(b, n, y[0], "int32", "uint8")
	}
	return applyRequantize(b, n, y[0], "int32", "int8")
}

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	quantizedType := func(n *graph.Node) ndarray.DType { return graph.AttrsOf[quantizeAttrs](n).dtype() }
	registry.MustAdd(setRangeRules(&graph.Op{
		Name: "_contrib_quantize_v2", Doc: "Rounds to integers that span a calibrated range, or the data's own.",
		Attrs: quantizeAttrs{}, Inputs: opbuild.DataInput, Outputs: quantizedOutputs,
		Dense: opbuild.NewAnyKernels(emitQuantize), FLOPs: opbuild.NewPerElementFLOPs(2),
	}, quantizedType))
	registry.MustAdd(setRangeRules(&graph.Op{
		Name: "_contrib_quantize", Doc: "Rounds to integers that span a given range.", Attrs: quantizeAttrs{},
		Inputs: quantizedInputs, Outputs: quantizedOutputs, Dense: opbuild.NewAnyKernels(emitQuantize), FLOPs: opbuild.NewPerElementFLOPs(2),
	}, func(n *graph.Node) ndarray.DType {
		if n.Attrs["out_type"] == "" {
			return ndarray.Uint8
		}
		return quantizedType(n)
	}))
	registry.MustAdd(setRangeRules(&graph.Op{
		Name: "_contrib_dequantize", Doc: "Converts quantized integers to float32.", Attrs: dequantizeAttrs{},
		Inputs: quantizedInputs, Dense: opbuild.NewAnyKernels(emitDequantize), FLOPs: opbuild.NewPerElementFLOPs(2),
	}, func(*graph.Node) ndarray.DType { return ndarray.Float32 }))
	registry.MustAdd(&graph.Op{
		Name: "_contrib_requantize", Doc: "Quantizes again, to a calibrated range or to the data's own.", Attrs: quantizeAttrs{},
		Inputs: quantizedInputs, Outputs: quantizedOutputs,
		Expand: func(b *graph.Builder, n *graph.Node) []graph.Value {
			return b.Apply("_contrib_quantize_v2", n.Attrs, b.Apply("_contrib_dequantize", nil, n.Inputs...)).Node.Outs()
		},
	})
	registerQuantizedOp(registry, "pooling", "Pooling", nn.PoolingAttrs{}, opbuild.DataInput)
	registerQuantizedOp(registry, "act", "Activation", elementwise.ActivationAttrs{}, opbuild.DataInput)
	registerQuantizedOp(registry, "flatten", "Flatten", nil, opbuild.DataInput)
	registerQuantizedOp(registry, "elemwise_add", "elemwise_add", nil, opbuild.BinaryInputs)
	registerQuantizedOp(registry, "concat", "Concat", tensor.ConcatAttrs{}, func(n *graph.Node) []string { return graph.NumberedNames("arg", max(len(n.Inputs)/3, 1)) })
	registerQuantizedOp(registry, "conv", "Convolution", nn.ConvolutionAttrs{}, func(n *graph.Node) []string {
		return nn.GetWeightedInputNames(graph.AttrsOf[nn.ConvolutionAttrs](n).NoBias)
	})
	registerQuantizedOp(registry, "fully_connected", "FullyConnected", nn.FullyConnectedAttrs{}, func(n *graph.Node) []string {
		return nn.GetWeightedInputNames(graph.AttrsOf[nn.FullyConnectedAttrs](n).NoBias)
	})
	for _, layer := range []string{"conv", "fully_connected"} {
		for _, library := range []string{"mkldnn", "onednn"} {
			registry.MustAdd(&graph.Op{
				Name: "_sg_" + library + "_" + layer, Doc: "Runs the fused layers that it holds, in float32.",
				Attrs: fusedAttrs{}, Variadic: true, Expand: expandFused,
				Outputs: func(n *graph.Node) []string {
					if graph.AttrsOf[fusedAttrs](n).hasQuantizedOutput() {
						return quantizedOutputs(n)
					}
					return quantizedOutputs(n)[:1]
				},
			})
		}
	}
}
