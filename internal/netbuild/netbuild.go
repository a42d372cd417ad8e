// Package netbuild builds graphs for tests, from text or from a seed.
package netbuild

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops"
)

// Builder makes nodes of the built-in operators, and fails its test on any error.
type Builder struct {
	t        testing.TB
	Registry *graph.Registry
	counts   map[string]int
}

// New returns a builder.
func New(t testing.TB) *Builder { return &Builder{t, ops.Builtin(), map[string]int{}} }

// Var makes a variable.
func Var(name string) graph.Value { return graph.NewVariable(graph.Draft{Name: name}).Out(0) }

// Op makes a node from a line like "Convolution kernel=(3,3) num_filter=8", and returns its first output.
// Without a name=, nodes are called convolution0, convolution1 and so on.
func (b *Builder) Op(line string, inputs ...graph.Value) graph.Value {
	b.t.Helper()
	words := strings.Fields(line)
	op, err := b.Registry.Find(words[0])
	require.NoError(b.t, err)
	attrs := graph.Attrs{"name": fmt.Sprint(strings.ToLower(words[0]), b.counts[words[0]])}
	b.counts[words[0]]++
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		attrs[key] = value
	}
	name := attrs["name"]
	delete(attrs, "name")
	n, err := op.New(graph.Draft{Name: name, Attrs: attrs, Inputs: inputs})
	require.NoError(b.t, err)
	return n.Out(0)
}

// DecomposedGELU is GELU as exporters write it.
func (b *Builder) DecomposedGELU(x graph.Value) graph.Value {
	gate := b.Op("_plus_scalar scalar=1", b.Op("erf", b.Op("_div_scalar scalar=1.4142135623730951", x)))
	return b.Op("_mul_scalar scalar=0.5", b.Op("elemwise_mul", x, gate))
}
