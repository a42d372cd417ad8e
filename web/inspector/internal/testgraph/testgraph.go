// Package testgraph builds the graphs and plans that the inspector's tests share.
package testgraph

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

// Builder gives each node its own source line, in the file "cell".
type Builder struct {
	t    testing.TB
	line int
}

// NewBuilder returns a builder whose first node is on line 1.
func NewBuilder(t testing.TB) *Builder { return &Builder{t: t} }

func (b *Builder) allocateLine() diag.Location {
	b.line++
	return diag.Location{File: "cell", Line: b.line}
}

// AddVariable returns the output of a new variable.
func (b *Builder) AddVariable(name string, storage ndarray.Storage, shape ...int) graph.Value {
	attrs := graph.Declare(ndarray.Spec{Shape: shape, Storage: storage})
	return graph.NewVariable(graph.Draft{Name: name, Attrs: attrs, Location: b.allocateLine()}).Out(0)
}

// AddOp returns the first output of a new node.
func (b *Builder) AddOp(op, name string, attrs graph.Attrs, inputs ...graph.Value) graph.Value {
	n, err := Registry.Lookup(op).New(graph.Draft{Name: name, Attrs: attrs, Inputs: inputs, Location: b.allocateLine()})
	require.NoError(b.t, err)
	return n.Out(0)
}

// AddLayer adds a FullyConnected node of 16 units, and a ReLU.
func (b *Builder) AddLayer(name, activationName string, x graph.Value) graph.Value {
	x = b.AddOp("FullyConnected", name, graph.Attrs{"num_hidden": "16"}, x)
	return b.AddOp("Activation", activationName, graph.Attrs{"act_type": "relu"}, x)
}

// Registry holds the built-in operators.
var Registry = ops.Builtin()

// NewPerceptron returns the chain data, fc1, relu1, fc2, ..., softmax.
func NewPerceptron(t testing.TB, layerCount int) *graph.Graph {
	b := NewBuilder(t)
	x := b.AddVariable("data", ndarray.Dense, 8, 32)
	for i := 1; i <= layerCount; i++ {
		x = b.AddLayer(fmt.Sprint("fc", i), fmt.Sprint("relu", i), x)
	}
	return graph.New(b.AddOp("SoftmaxOutput", "softmax", nil, x))
}

// NewScopedChain returns a chain with 100 operators in each scope blockN, and 10 in each nested scope unitN.
func NewScopedChain(t testing.TB, operatorCount int) *graph.Graph {
	b := NewBuilder(t)
	x := b.AddVariable("data", ndarray.Dense, 8, 16)
	for i := range operatorCount / 2 {
		scope := fmt.Sprintf("block%d_unit%d_", i/50, i%50/5)
		x = b.AddLayer(fmt.Sprint(scope, "fc", i%5), fmt.Sprint(scope, "relu", i%5), x)
	}
	return graph.New(x)
}

// NewFallback returns a graph whose node of the given name needs a storage fallback: it is exp of a csr matrix.
func NewFallback(t testing.TB, name string) *graph.Graph {
	b := NewBuilder(t)
	x := b.AddOp("_mul_scalar", "twice", graph.Attrs{"scalar": "2"}, b.AddVariable("a", ndarray.CSR, 2, 2))
	return graph.New(b.AddOp("exp", name, nil, x))
}

// ReadReferenceNet reads one of the shared reference networks.
func ReadReferenceNet(t testing.TB, name string) *graph.Graph {
	g, err := mxnet.ReadSymbol(name, fixtures.Read(t, fixtures.Shared(t, "reference/nets/"+name+"-symbol.json")), Registry)
	require.NoError(t, err)
	return g
}

// Config holds the inputs of planning.
type Config struct {
	Runtime  *executor.Runtime
	Graph    *graph.Graph
	Options  plan.Options
	Settings plan.Settings
}

// Option modifies a Config.
type Option func(*Config)

// NewConfig defaults to the mxnet preset, whose plans are stable.
func NewConfig(t testing.TB, g *graph.Graph, options ...Option) *Config {
	c := &Config{Graph: g}
	var err error
	c.Runtime, err = executor.NewRuntime(executor.Config{})
	require.NoError(t, err)
	c.Settings, err = passes.Preset(passes.MXNetPreset)
	require.NoError(t, err)
	for _, apply := range options {
		apply(c)
	}
	return c
}

// BuildTarget plans the graph, under the title "net".
func (c *Config) BuildTarget() model.Target {
	c.Options.Settings = &c.Settings
	p, err := c.Runtime.Plan(c.Graph, c.Options)
	return model.Target{Title: "net", Plan: p, Err: err}
}

// NewNetwork plans and indexes g.
func NewNetwork(t testing.TB, g *graph.Graph, options ...Option) *model.Network {
	return model.NewNetwork(NewConfig(t, g, options...).BuildTarget())
}

// WithTraining requests the gradient of every weight.
func WithTraining(c *Config) {
	c.Options.Grads = map[string]graph.Request{}
	for _, n := range c.Graph.Arguments() {
		if n.Name != "data" && !strings.HasSuffix(n.Name, "label") {
			c.Options.Grads[n.Name] = graph.Write
		}
	}
}

// WithImageInput makes data a batch of two RGB images.
func WithImageInput(c *Config) { c.Options.Shapes = map[string]ndarray.Shape{"data": {2, 3, 224, 224}} }

// WithDefaultPreset replaces the mxnet preset.
func WithDefaultPreset(c *Config) { c.Settings = passes.DefaultSettings() }
