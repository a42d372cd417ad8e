// Package parameters decides which initializers of an ONNX model are trainable.
//
// ONNX stores parameters and constants alike as initializers. The exporter's metadata distinguishes them where there
// is any; otherwise heuristics use an initializer's name, consumers and values.
package parameters

import (
	"regexp"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
)

// usage is a bit set of the roles in which operators consume a value.
type usage uint8

const (
	asOperand  usage = 1 << iota // at any other input
	asWeight                     // at an input that is meant for a learned tensor
	asBias                       // added to the result of a linear layer
	asConstant                   // at an input that is rarely learned, such as an exponent
	asSetting                    // at an input that is never learned, such as a quantization scale
)

// inputUsages gives the usage of an operator's leading inputs, one character each (see usageCodes). Other inputs are
// operands.
var inputUsages = map[string]string{
	"Conv": ".ww", "ConvTranspose": ".ww", "DeformConv": ".w.w", "CausalConvWithState": ".wwc", "MatMul": "ww", "Gemm": "www",
	"Einsum": "www", "PRelu": ".w", "RNN": ".www.c", "GRU": ".www.c", "LSTM": ".www.ccw", "BatchNormalization": ".wwss",
	"LayerNormalization": ".ww", "GroupNormalization": ".ww", "InstanceNormalization": ".ww", "RMSNormalization": ".w",

	"Pow": "cc", "Sub": ".c", "Div": ".c", "Clip": ".cc", "Attention": "...c", "RotaryEmbedding": ".cc", "STFT": "..c",

	"Resize": ".ss", "Upsample": ".s", "Range": "sss", "Dropout": ".s", "Pad": "..s", "OneHot": "sss", "NonMaxSuppression": "...ss",
	"NegativeLogLikelihoodLoss": "..s", "SoftmaxCrossEntropyLoss": "..s", "QuantizeLinear": ".ss", "DequantizeLinear": ".ss",
	"QLinearMatMul": ".ss.ssss", "QLinearConv": ".ss.ssss", "com.microsoft.MatMulNBits": "..ss",

	"Shape": "-", "Size": "-", "Equal": "--", "Less": "--", "LessOrEqual": "--", "Greater": "--", "GreaterOrEqual": "--",

	"Identity": ">", "Cast": ">", "CastLike": ">-", "Transpose": ">", "Reshape": ">", "Flatten": ">", "Squeeze": ">",
	"Unsqueeze": ">", "Expand": ">", "Tile": ">", "Slice": ">", "Split": ">",
}

// usageCodes decodes inputUsages. '-' marks an input without a gradient. '>' marks an input whose values are only
// rearranged, so that it inherits the usage of the outputs.
var usageCodes = map[byte]usage{'.': asOperand, 'w': asWeight, 'c': asConstant, 's': asSetting, '-': 0}

var (
	// attributePath matches the keys of a PyTorch state_dict, and generatedName similar names that graph optimizers generate.
	attributePath = regexp.MustCompile(`^[A-Za-z_]\w*(\.\w+)*$`)
	generatedName = regexp.MustCompile(`^(val|_v)_\d+$`)
	weightName    = regexp.MustCompile(`(?i)(weight|kernel)(:0)?$`)
	variableName  = regexp.MustCompile(`(?i)(bias|gamma|beta|ReadVariableOp|FusedBatchNorm\w*)(:0)?$`)
	constantName  = regexp.MustCompile(`(?i)(^|[./])_?(\w*inv_freq|freqs(_cis|_cos|_sin)?|(cos|sin)_(cached?|table)|` +
		`(attn|attention|causal)_mask|(running|moving)_(mean|var|variance)|((pixel|image|input)_)?(mean|std)|eps(ilon)?|` +
		`anchors|anchor_grid|\w+_buffer|Constant(_\d+)?_output_0)$`)
)

// nodeInput is one input of a node.
type nodeInput struct {
	node  *proto.Node
	index int
}

// parameterFinder classifies the initializers of a model's main graph.
type parameterFinder struct {
	proto.Metadata
	isInitializer map[string]bool
	consumers     map[string][]nodeInput
	producers     map[string]*proto.Node
	usages        map[string]usage
	// keepsNames means that the exporter gives no constant a name that could be a top-level attribute's.
	keepsNames bool
}

// Find returns the names of the initializers that training should update.
func Find(main *proto.Graph, metadata proto.Metadata) map[string]bool {
	f := &parameterFinder{
		Metadata: metadata, isInitializer: map[string]bool{}, consumers: map[string][]nodeInput{},
		producers: map[string]*proto.Node{}, usages: map[string]usage{}, keepsNames: metadata.Producer == "pytorch",
	}
	f.indexNodes(main)
	for _, t := range main.Initializers {
		f.isInitializer[t.Name], f.keepsNames = true, f.keepsNames && !generatedName.MatchString(t.Name)
	}
	parameters := map[string]bool{}
	for _, t := range main.Initializers {
		spec := t.MissingSpec
		if t.Array != nil {
			spec = new(t.Array.Spec())
		}
		parameters[t.Name] = spec != nil && spec.DType.IsFloat() && f.classifyInitializer(t, spec.Shape.Size())
	}
	return parameters
}

func (f *parameterFinder) indexNodes(b *proto.Graph) {
	for _, n := range b.Nodes {
		for i, name := range n.Inputs {
			f.consumers[name] = append(f.consumers[name], nodeInput{n, i})
		}
		for _, name := range n.Outputs {
			f.producers[name] = n
		}
		for _, subgraph := range n.ListSubgraphs() {
			f.indexNodes(subgraph)
		}
	}
	for _, name := range b.Outputs {
		f.consumers[name] = append(f.consumers[name], nodeInput{node: &proto.Node{}})
	}
}

// classifyInitializer reports whether a floating-point initializer of size elements is a parameter. Its values may be absent.
func (f *parameterFinder) classifyInitializer(t proto.Tensor, size int) bool {
	if isParameter, isRecorded := f.IsParameter[t.Name]; isRecorded {
		return isParameter
	}
	used := f.getValueUsage(t.Name)
	isLayerWeight := used&(asWeight|asBias) != 0
	switch sources, isFolded := f.FoldedFrom[t.Name]; {
	case used == 0 || used&asSetting != 0:
		return false
	case f.HasSignature && isFolded:
		return slices.ContainsFunc(sources, func(name string) bool { return f.IsParameter[name] })
	case f.HasSignature && len(f.FoldedFrom) > 0:
		return used&asWeight != 0 // a rewrite such as Conv+BatchNormalization records no sources
	case weightName.MatchString(t.Name):
		return true
	case constantName.MatchString(t.Name):
		return false
	case t.Array != nil && (isPositionEncoding(t.Array) || !isLayerWeight && isMaskOrIndexTable(t.Array)):
		return false
	case f.isStateDictKey(t.Name):
		return true
	case used&asConstant != 0:
		return false
	}
	return isLayerWeight || variableName.MatchString(t.Name) || size > 1 && (t.Array == nil || !isBroadcastEpsilon(t.Array))
}

func (f *parameterFinder) isStateDictKey(name string) bool {
	return !f.HasSignature && attributePath.MatchString(name) && (f.keepsNames || strings.Contains(name, "."))
}

func (f *parameterFinder) getValueUsage(name string) usage {
	used, isKnown := f.usages[name]
	if isKnown || name == "" {
		return used
	}
	f.usages[name] = 0 // an invalid graph may have a cycle
	for _, in := range f.consumers[name] {
		used |= f.getInputUsage(in)
	}
	f.usages[name] = used
	return used
}

func (f *parameterFinder) getInputUsage(in nodeInput) (used usage) {
	n, code := in.node, byte('.')
	if codes := inputUsages[n.Op]; in.index < len(codes) {
		code = codes[in.index]
	}
	switch {
	case code == '>' || n.Op == "Concat":
		for _, output := range n.Outputs {
			used |= f.getValueUsage(output)
		}
		return used
	case n.Op == "Add" && slices.ContainsFunc(n.Inputs, f.isLinearLayerOutput):
		return asBias
	}
	return usageCodes[code]
}

func (f *parameterFinder) isLinearLayerOutput(name string) bool {
	n := f.producers[name]
	return n != nil && slices.Contains([]string{"MatMul", "Gemm", "Conv", "ConvTranspose"}, n.Op) &&
		len(n.Inputs) == 2 && f.isInitializer[n.Inputs[1]]
}
