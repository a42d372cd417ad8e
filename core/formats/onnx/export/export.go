// Package export writes a graph of glassnet's operators, for inference, as an ONNX model.
package export

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Opset is the opset of exported models.
const Opset = 17

// ErrUnknownSize reports that a rule requires the size of an axis that is dynamic.
var ErrUnknownSize = errors.New("the export requires the size of a dynamic axis")

// Model is an expanded graph with its specs and weights.
type Model struct {
	Graph       *graph.Graph
	OutputNames []string
	// Specs has every rank and dtype. An unknown size becomes a dynamic axis.
	Specs graph.Specs
	// Weights holds the variables that are not inputs.
	Weights map[string]*ndarray.Array
	Machine *kernels.Machine
	// AxisNames holds, for each input and axis, the symbolic name of a dynamic size.
	AxisNames map[string][]string
	// DeclareValues adds the shape and dtype of each intermediate value to the file.
	DeclareValues bool
}

// Supports reports whether there is a rule for an operator that does not expand into others.
func Supports(op *graph.Op) bool { return findRule(op) != nil }

type exporter struct {
	Model
	names     map[graph.Value]string
	usedNames map[string]bool
	isWritten map[graph.Value]bool
	dtypes    map[string]ndarray.DType
	constants map[constantKey]string
	chunks    [][]byte // concatenated, they encode the GraphProto
	err       error
}

type constantKey struct {
	dtype ndarray.DType
	bytes string
}

// Prepare translates m, and returns a function that writes the file. It omits labels and the nodes that only they need.
func Prepare(m Model) (func(io.Writer) error, error) {
	nodes := listLiveNodes(m.Graph)
	if err := checkRules(nodes); err != nil {
		return nil, err
	}
	e := &exporter{
		Model: m, names: map[graph.Value]string{}, usedNames: map[string]bool{"": true}, isWritten: map[graph.Value]bool{},
		dtypes: map[string]ndarray.DType{}, constants: map[constantKey]string{},
	}
	for _, n := range nodes {
		if n.IsVariable() && !n.IsConstant() {
			e.names[n.Out(0)] = e.newUniqueName(n.Name)
		}
	}
	outputs := make([]string, len(m.OutputNames))
	for i, name := range m.OutputNames {
		outputs[i] = e.newUniqueName(name)
	}
	for _, n := range nodes {
		if e.exportNode(n); e.err != nil {
			return nil, n.WrapError(e.err)
		}
	}
	for i, v := range m.Graph.Outputs {
		e.chunks = append(e.chunks, proto.EncodeNode("Identity", []string{e.resolveName(v)}, outputs[i:i+1], nil),
			proto.EncodeValueInfo(proto.GraphOutput, outputs[i], *m.Specs.Of(v), nil))
	}
	e.chunks = append(e.chunks, proto.Message{}.AppendString(proto.GraphName, "model"))
	graphBytes := 0
	for _, chunk := range e.chunks {
		graphBytes += len(chunk)
	}
	if graphBytes > math.MaxInt32-1024 {
		return nil, diag.New("too-large", "the model takes %s, which exceeds the 2 GiB limit of an ONNX file", diag.Bytes(graphBytes))
	}
	return func(destination io.Writer) error {
		w := bufio.NewWriter(destination)
		for _, chunk := range append([][]byte{proto.EncodeModelPrefix(Opset, graphBytes)}, e.chunks...) {
			_, _ = w.Write(chunk) // Flush reports the first error
		}
		return w.Flush()
	}, e.err
}

// listLiveNodes returns the nodes that the outputs depend on through inputs other than labels.
func listLiveNodes(g *graph.Graph) []*graph.Node {
	isLive := map[*graph.Node]bool{}
	for _, v := range g.Outputs {
		isLive[v.Node] = true
	}
	for _, n := range slices.Backward(g.Nodes) {
		for i, v := range n.Inputs {
			isLive[v.Node] = isLive[v.Node] || isLive[n] && !n.IsLabel(i)
		}
	}
	return slices.DeleteFunc(slices.Clone(g.Nodes), func(n *graph.Node) bool { return !isLive[n] })
}

func checkRules(nodes []*graph.Node) error {
	unsupportedOps := map[string]bool{}
	for _, n := range nodes {
		if !n.IsVariable() && !Supports(n.Op) {
			unsupportedOps[n.Op.Name] = true
		}
	}
	if len(unsupportedOps) == 0 {
		return nil
	}
	return diag.New("cannot-save", "no ONNX export rule for %s",
		strings.Join(slices.Sorted(maps.Keys(unsupportedOps)), ", "))
}

func (e *exporter) newUniqueName(name string) string {
	unique := name
	for i := len(e.usedNames); e.usedNames[unique]; i++ {
		unique = fmt.Sprint(name, "_", i)
	}
	e.usedNames[unique] = true
	return unique
}

func (e *exporter) setError(err error) {
	if e.err == nil {
		e.err = err
	}
}

// findWeight returns the array of a weight or a constant, or nil for any other value.
func (e *exporter) findWeight(v graph.Value) *ndarray.Array {
	if !v.Node.IsVariable() {
		return nil
	}
	if v.Node.IsConstant() {
		return v.Node.Contents
	}
	return e.Weights[v.Node.Name]
}

// resolveName returns the ONNX name of v. It writes a weight on first use, since a rule may write a rearranged copy
// instead.
func (e *exporter) resolveName(v graph.Value) string {
	if array := e.findWeight(v); array != nil && !e.isWritten[v] {
		if v.Node.IsConstant() {
			e.names[v] = e.newUniqueName(v.Node.Name)
		}
		e.isWritten[v] = true
		role := graph.RoleParameter
		if v.Node.IsConstant() || v.Node.IsFrozen() {
			role = graph.RoleFrozen
		}
		e.addInitializer(e.names[v], array, role)
	}
	if e.names[v] == "" {
		e.setError(diag.New("cannot-save", "cannot export the output %s to ONNX", v.Name()))
	}
	return e.names[v]
}

func (e *exporter) addInitializer(name string, array *ndarray.Array, role graph.Role) {
	if array.Storage().IsSparse() {
		dense, err := ndarray.Convert(array, array.DType(), ndarray.Dense)
		if e.setError(err); err != nil {
			return
		}
		array = dense
	}
	e.dtypes[name] = array.DType()
	e.chunks = append(e.chunks, proto.EncodeInitializerPrefix(name, array, role), array.Bytes())
}

func (e *exporter) exportNode(n *graph.Node) {
	if n.IsVariable() {
		if e.findWeight(n.Out(0)) == nil {
			name, spec := e.names[n.Out(0)], *e.Specs.Of(n.Out(0))
			e.dtypes[name], e.chunks = spec.DType, append(e.chunks,
				proto.EncodeValueInfo(proto.GraphInput, name, spec, e.AxisNames[n.Name]))
		}
		return
	}
	outputs := e.Specs.Outputs(n)
	c := &call{exporter: e, Node: n, out: outputs[0], operandDType: dispatch.InferOperandDType(n, e.Specs.Inputs(n), outputs)}
	if first := findRule(n.Op)(c); first != "" {
		c.setOutput(0, first)
	}
}

func getAttr[T any](c *call, name string) T {
	value, _ := c.Attr(name).(T)
	return value
}

func newArray(dtype ndarray.DType, shape ndarray.Shape, values []float64) *ndarray.Array {
	a := ndarray.Zeros(dtype, shape...)
	ndarray.CastValues(a, ndarray.Wrap(ndarray.DenseSpec(ndarray.Float64, shape), ndarray.BytesOf(values)))
	return a
}

func normalizeAxis(axis, rank int) int {
	if axis < 0 {
		return axis + rank
	}
	return axis
}

// newAxisShape returns a shape of the given rank that has size on axis, and 1 elsewhere.
func newAxisShape(rank, axis, size int) ndarray.Shape {
	return slices.Repeat(ndarray.Shape{1}, rank).With(axis, size)
}
