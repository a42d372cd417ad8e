package netbuild

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Net is a graph and the specs of its inputs.
type Net struct {
	Graph    *graph.Graph
	Shapes   map[string]ndarray.Shape
	Storages map[string]ndarray.Storage
}

// Features says what a random network may hold.
type Features struct {
	// Smooth excludes what finite differences cannot check: non-differentiable points, blocked gradients and loss
	// layers.
	Smooth bool
	// Sparse adds a csr and a row_sparse input.
	Sparse bool
	// Residuals wraps operators of every differentiable family in x + f(x).
	Residuals bool
	// Size selects the kernels that the network reaches.
	Size Size
	// DType is the one that the network will run in. With it, a residual may cast to float64 and back.
	DType ndarray.DType
}

// Size is a class of tensor shapes.
type Size int

// The sizes.
const (
	Tiny   Size = iota // every dimension is below one SIMD vector
	Medium             // channels and features span whole and partial GEMM tiles
	Wide               // enough channels and pixels for the cost model to choose Winograd's algorithm in float32
	Tall               // enough pixels for convolutions to be fused into stacks
)

// Random returns a small network that the seed determines. It has branches, shared weights, values with many
// readers, images in both layouts, random operators and several outputs.
func Random(t testing.TB, seed uint64, features Features) Net {
	r := &generator{Builder: New(t), Rand: rand.New(rand.NewPCG(seed, 1)), Features: features}
	batch, height, width := 2+r.IntN(3), 2+r.IntN(3), 2+r.IntN(3)
	r.channels, r.width = 2+r.IntN(4), 2+r.IntN(5)
	imageRuleCount := 10
	switch features.Size {
	case Medium:
		r.channels, r.width, height, width = 7+r.IntN(12), 15+r.IntN(55), 3+r.IntN(4), 3+r.IntN(4)
	case Wide:
		batch, r.channels, height, width, imageRuleCount = 2, 32, 15+r.IntN(2), 15+r.IntN(2), 3
	case Tall:
		batch, height, width, imageRuleCount = 2, 32+r.IntN(3), 32+r.IntN(3), 3
	}
	imageShape := ndarray.Shape{batch, r.channels, height, width}
	net := Net{
		Shapes:   map[string]ndarray.Shape{"data": imageShape, "table": {batch, r.width}},
		Storages: map[string]ndarray.Storage{},
	}
	images := r.addLayer([]graph.Value{Var("data")}, r.withResiduals(r.imageRules(), imageShape, imageBranches), r.IntN(imageRuleCount))
	if branches := branchesBySize[features.Size]; branches != nil {
		images = []graph.Value{r.addResidual(images[len(images)-1], r.pick(images), imageShape, branches)}
	}
	rows := []graph.Value{Var("table"), r.addFullyConnected(r.Op("Flatten", r.pick(images)))}
	if features.Sparse {
		net.Shapes["clicks"], net.Storages["clicks"] = net.Shapes["table"], ndarray.CSR
		net.Shapes["rows"], net.Storages["rows"] = net.Shapes["table"], ndarray.RowSparse
		rows = append(rows, Var("clicks"), Var("rows"))
	}
	rows = r.addLayer(rows, r.withResiduals(r.matrixRules(), ndarray.Shape{batch, r.width}, rowBranches), 2+r.IntN(12))
	outputs := []graph.Value{rows[len(rows)-1], r.Op("elemwise_add", r.pick(rows), rows[1])}
	if r.IntN(2) == 0 {
		outputs = append(outputs, images[len(images)-1])
	}
	if !features.Smooth && r.IntN(2) == 0 {
		outputs = append(outputs, r.Op("SoftmaxOutput", r.pick(rows)))
	}
	net.Graph = graph.New(outputs...)
	used := graph.NamesOf(net.Graph.Variables())
	for name := range net.Shapes {
		if !slices.Contains(used, name) {
			delete(net.Shapes, name)
			delete(net.Storages, name)
		}
	}
	return net
}

type generator struct {
	*Builder
	*rand.Rand
	Features
	channels, width int
	variableCount   int
}

// growthRule makes a value of the same shape from up to two others.
type growthRule func(x, y graph.Value) graph.Value

func (r *generator) addLayer(values []graph.Value, rules []growthRule, count int) []graph.Value {
	for range count {
		values = append(values, rules[r.IntN(len(rules))](r.pick(values), r.pick(values)))
	}
	return values
}

// pick prefers recent values, so that networks are deep as well as wide.
func (r *generator) pick(values []graph.Value) graph.Value {
	return values[max(r.IntN(len(values)), r.IntN(len(values)), r.IntN(len(values)))]
}

func (r *generator) addFullyConnected(x graph.Value, weights ...graph.Value) graph.Value {
	return r.Op(fmt.Sprint("FullyConnected num_hidden=", r.width), append([]graph.Value{x}, weights...)...)
}

func (r *generator) newUnaryRule(lines ...string) []growthRule {
	var rules []growthRule
	for _, line := range lines {
		rules = append(rules, func(x, _ graph.Value) graph.Value { return r.Op(line, x) })
	}
	return rules
}

func (r *generator) commonRules() []growthRule {
	rules := r.newUnaryRule("tanh", "Activation act_type=sigmoid", "_mul_scalar scalar=0.7", "_plus_scalar scalar=0.3",
		"_copy", "negative", "softmax axis=1", "Dropout p=0.3", "BatchNorm fix_gamma=False eps=0.1")
	if !r.Smooth {
		rules = append(rules, r.newUnaryRule("Activation act_type=relu", "LeakyReLU act_type=prelu", "BlockGrad")...)
	}
	for _, name := range []string{"elemwise_add", "elemwise_add", "elemwise_sub", "broadcast_add"} {
		rules = append(rules, func(x, y graph.Value) graph.Value { return r.Op(name, x, y) })
	}
	return append(rules,
		func(x, y graph.Value) graph.Value { return r.Op("elemwise_mul", x, r.Op("tanh", y)) },
		func(x, y graph.Value) graph.Value { return r.Op("add_n", x, y, x) },
		func(x, _ graph.Value) graph.Value {
			return r.Op("elemwise_add", r.Op("sigmoid", x), r.Op("sigmoid", x))
		},
		func(x, _ graph.Value) graph.Value { return r.Op("elemwise_mul", r.Op("sigmoid", x), x) },
		func(x, _ graph.Value) graph.Value { return r.DecomposedGELU(x) },
		func(x, y graph.Value) graph.Value {
			halves := r.Op("SliceChannel num_outputs=2", r.Op("Concat", x, y)).Node
			return halves.Out(r.IntN(2))
		},
		func(x, y graph.Value) graph.Value { // enough readers of x for a running sum
			for i := range 6 + r.IntN(5) {
				term := x
				if i%4 != 3 {
					term = r.Op([]string{"tanh", "sin", "_mul_scalar scalar=0.2"}[r.IntN(3)], x)
				}
				y = r.Op("elemwise_add", term, y)
			}
			return r.Op("_mul_scalar scalar=0.2", y)
		})
}

func (r *generator) imageRules() []growthRule {
	filters := fmt.Sprint(" num_filter=", r.channels)
	rules := r.newUnaryRule("Convolution kernel=(3,3) pad=(1,1)"+filters, "Convolution kernel=(1,1) no_bias=True"+filters,
		fmt.Sprint("Convolution kernel=(3,3) pad=(1,1) num_group=", r.channels, filters),
		"Deconvolution kernel=(3,3) pad=(1,1)"+filters, "Pooling kernel=(3,3) pad=(1,1) pool_type=avg")
	return slices.Concat(rules, rules, r.commonRules(), []growthRule{
		r.addBlock, r.addBlock, r.addBlock,
		func(x, y graph.Value) graph.Value {
			return r.Op("broadcast_mul", x, r.Op("Pooling kernel=(1,1) global_pool=True pool_type=avg", y))
		},
		func(x, _ graph.Value) graph.Value {
			return r.Op("transpose axes=(0,1,3,2)", r.Op("transpose axes=(0,1,3,2)", x))
		},
	})
}

// addBlock adds a convolution and a random subset of the operators that fuse into it.
func (r *generator) addBlock(x, y graph.Value) graph.Value {
	if r.IntN(3) > 0 {
		x = r.Op(fmt.Sprint("Convolution kernel=(3,3) pad=(1,1) num_filter=", r.channels, " no_bias=", r.IntN(2),
			" num_group=", []int{1, r.channels}[r.IntN(2)]), x)
	}
	if !r.Smooth && r.IntN(4) == 0 {
		return r.Op("Pooling kernel=(3,3) pad=(1,1)", r.Op("relu", r.applyRandomly(x, y, r.addNormalization)))
	}
	return r.applyRandomly(x, y, r.addNormalization, r.addShift(ndarray.Shape{1, r.channels, 1, 1}), r.addShortcut, r.addActivation)
}

func (r *generator) applyRandomly(x, y graph.Value, rules ...growthRule) graph.Value {
	for _, rule := range rules {
		if r.IntN(3) > 0 {
			x = rule(x, y)
		}
	}
	return x
}

func (r *generator) addNormalization(x, _ graph.Value) graph.Value {
	return r.Op(fmt.Sprint("BatchNorm eps=0.1 fix_gamma=", r.IntN(2)), x)
}

// addShift multiplies by, or adds, a function of a new weight of the given shape.
func (r *generator) addShift(shape ndarray.Shape) growthRule {
	return func(x, _ graph.Value) graph.Value {
		attrs := graph.Attrs{graph.ShapeKey: shape.String(), "__weight__": "1"}
		weight := graph.NewVariable(graph.Draft{Name: fmt.Sprint("shift", r.Uint32()), Attrs: attrs}).Out(0)
		return r.Op([]string{"broadcast_add", "broadcast_mul"}[r.IntN(2)], x, r.Op([]string{"cos", "_copy"}[r.IntN(2)], weight))
	}
}

func (r *generator) addShortcut(x, y graph.Value) graph.Value { return r.Op("elemwise_add", y, x) }

func (r *generator) addActivation(x, _ graph.Value) graph.Value {
	lines := []string{"tanh", "LeakyReLU act_type=gelu", "Activation act_type=relu", "relu", "clip a_min=-0.5 a_max=0.6"}
	if r.Smooth {
		lines = lines[:2]
	}
	return r.Op(lines[r.IntN(len(lines))], x)
}

func (r *generator) matrixRules() []growthRule {
	weight, bias := Var("shared_weight"), Var("shared_bias")
	return slices.Concat(r.commonRules(), r.newUnaryRule("Flatten", "Reshape shape=(0,-1)"), []growthRule{
		func(x, _ graph.Value) graph.Value { return r.addFullyConnected(x) },
		func(x, y graph.Value) graph.Value {
			return r.applyRandomly(r.addFullyConnected(x), y, r.addShift(ndarray.Shape{r.width}), r.addNormalization,
				r.addShortcut, r.addActivation)
		},
		func(x, _ graph.Value) graph.Value {
			for range 1 + r.IntN(10) {
				x = r.addFullyConnected(x, weight, bias)
			}
			return x
		},
	})
}
