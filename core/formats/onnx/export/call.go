package export

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// call is the context in which one node is translated. ONNX values are identified by name.
type call struct {
	*exporter
	*graph.Node
	// out is the first output, in computeDType if that is set.
	out          ndarray.Spec
	operandDType ndarray.DType
	// computeDType, if set, is the dtype to which the method input casts.
	computeDType ndarray.DType
	outputNames  []string // of the ONNX nodes emitted so far
}

func (c *call) input(i int) string { return c.castInput(i, cmp.Or(c.computeDType, c.inputDType(i))) }

func (c *call) inputs() []string {
	names := make([]string, len(c.Inputs))
	for i := range names {
		names[i] = c.input(i)
	}
	return names
}

func (c *call) inputShape(i int) ndarray.Shape { return c.Specs.Of(c.Inputs[i]).Shape }

func (c *call) inputDType(i int) ndarray.DType { return c.Specs.Of(c.Inputs[i]).DType }

// setOutput casts the named value to the dtype that the graph declares for output, and binds it to that output.
func (c *call) setOutput(output int, name string) {
	spec := *c.Specs.Of(c.Out(output))
	name = c.castResult(name, spec.DType)
	if c.names[c.Out(output)] = name; c.DeclareValues && slices.Contains(c.outputNames, name) {
		c.chunks = append(c.chunks, proto.EncodeValueInfo(proto.GraphValueInfo, name, spec, nil))
	}
}

// intAttr and the other attribute getters return the zero value for an attribute that is None or undefined.
func (c *call) intAttr(name string) int { return getAttr[int](c, name) }

func (c *call) intsAttr(name string) []int { return getAttr[[]int](c, name) }

func (c *call) floatAttr(name string) float64 { return getAttr[float64](c, name) }

func (c *call) boolAttr(name string) bool { return getAttr[bool](c, name) }

func (c *call) stringAttr(name string) string { return getAttr[string](c, name) }

// requireKnown returns sizes, and fails the export with ErrUnknownSize if one of them is dynamic.
func (c *call) requireKnown(sizes ...int) []int {
	if slices.Min(append(slices.Clip(sizes), 0)) < 0 {
		c.setError(ErrUnknownSize)
	}
	return sizes
}

func (c *call) reject(configuration string) string {
	c.setError(diag.New("cannot-save", "cannot export the operator to ONNX with %s", configuration))
	return ""
}

// emitMulti adds an ONNX node with count outputs. attrs alternates names and values.
func (c *call) emitMulti(count int, op string, inputs []string, attrs ...any) []string {
	outputs := make([]string, count)
	for i := range outputs {
		outputs[i] = c.newUniqueName(c.Name)
		c.dtypes[outputs[i]] = c.inferDType(op, inputs, i)
	}
	c.checkOperandDType(op, inputs)
	c.outputNames = append(c.outputNames, outputs...)
	c.chunks = append(c.chunks, proto.EncodeNode(op, inputs, outputs, attrs))
	return outputs
}

func (c *call) emitWithAttrs(op string, inputs []string, attrs ...any) string {
	return c.emitMulti(1, op, inputs, attrs...)[0]
}

func (c *call) emit(op string, inputs ...string) string { return c.emitWithAttrs(op, inputs) }

func (c *call) emitUnary(op, input string, attrs ...any) string {
	return c.emitWithAttrs(op, []string{input}, attrs...)
}

func (c *call) addArray(a *ndarray.Array) string {
	name := c.newUniqueName(c.Name + "_constant")
	c.addInitializer(name, a, graph.RoleFrozen)
	return name
}

func (c *call) addValues(dtype ndarray.DType, shape ndarray.Shape, values ...float64) string {
	return c.addArray(newArray(dtype, shape, values))
}

// addParameter writes a trainable initializer that a rule has rearranged from the node's weights.
func (c *call) addParameter(shape ndarray.Shape, values []float64) string {
	name := c.newUniqueName(c.Name + "_parameter")
	c.addInitializer(name, newArray(c.out.DType, shape, values), graph.RoleParameter)
	return name
}

// addScalar returns a scalar initializer, which is deduplicated across the model.
func (c *call) addScalar(dtype ndarray.DType, x ndarray.Scalar) string {
	array := x.Array(dtype)
	key := constantKey{dtype, string(array.Bytes())}
	if c.constants[key] == "" {
		c.constants[key] = c.addArray(array)
	}
	return c.constants[key]
}

// exactScalarAttr is floatAttr without the loss of precision for int64 values.
func (c *call) exactScalarAttr(name string) ndarray.Scalar {
	if x, err := ndarray.ParseScalar(c.Attrs[name]); err == nil {
		return x
	}
	return ndarray.FloatScalar(c.floatAttr(name))
}

// addFloat returns x as a scalar of the output's dtype.
func (c *call) addFloat(x float64) string { return c.addScalar(c.out.DType, ndarray.FloatScalar(x)) }

// addScalarAttr returns an attribute as a scalar of the output's dtype.
func (c *call) addScalarAttr(name string) string {
	return c.addScalar(c.out.DType, c.exactScalarAttr(name))
}

func (c *call) addIndex(x int) string { return c.addScalar(ndarray.Int64, ndarray.IntScalar(int64(x))) }

func (c *call) addIntVector(values ...int) string {
	a := ndarray.Zeros(ndarray.Int64, len(values))
	for i, x := range values {
		ndarray.Values[int64](a)[i] = int64(x)
	}
	return c.addArray(a)
}

func (c *call) castInput(i int, dtype ndarray.DType) string {
	return c.emitCast(c.resolveName(c.Inputs[i]), dtype)
}

// emitReshape reshapes x, whose shape is from. At most one size of to may be unknown.
func (c *call) emitReshape(x string, from, to ndarray.Shape) string {
	if index := slices.Index(to, ndarray.Unknown); index >= 0 {
		c.requireKnown(to[index+1:]...)
	}
	if from.Equal(to) {
		return x
	}
	return c.emitWithAttrs("Reshape", []string{x, c.addIntVector(to...)}, "allowzero", slices.Contains(to, 0))
}

func (c *call) emitTranspose(x string, axes ...int) string {
	return c.emitUnary("Transpose", x, "perm", axes)
}
