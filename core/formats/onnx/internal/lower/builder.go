package lower

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Attrs holds the attributes of a glassnet operator as Go values.
type Attrs map[string]any

func (c *Call) newDraft() graph.Draft {
	name := c.graphNode.Name
	if c.draftCount++; c.draftCount > 1 {
		name += "/" + strconv.Itoa(c.draftCount)
	}
	return graph.Draft{Name: name, Origin: c.graphNode}
}

// ApplyMulti adds a glassnet operator, and returns its outputs. Nil inputs are skipped.
func (c *Call) ApplyMulti(name string, attrs Attrs, inputs ...*Expr) []*Expr {
	op, err := c.Registry().Find(name)
	c.Check(err)
	d := c.newDraft()
	d.Attrs = graph.Attrs{}
	for key, value := range attrs {
		switch value := value.(type) {
		case []int:
			d.Attrs[key] = FormatTuple(value)
		case bool:
			d.Attrs[key] = "False"
			if value {
				d.Attrs[key] = "True"
			}
		default:
			d.Attrs[key] = fmt.Sprint(value)
		}
	}
	for _, t := range inputs {
		if t != nil {
			d.Inputs = append(d.Inputs, t.Value)
		}
	}
	n, err := op.New(d)
	c.Check(err)
	return c.addNode(n)
}

// Apply is ApplyMulti for the first output.
func (c *Call) Apply(name string, attrs Attrs, inputs ...*Expr) *Expr {
	return c.ApplyMulti(name, attrs, inputs...)[0]
}

func (c *Call) addNode(n *graph.Node) []*Expr {
	values, err := c.Add(n)
	c.Check(err)
	return sliceutil.Map(values, c.newExpr)
}

func (c *Call) NewConstant(array *ndarray.Array) *Expr {
	return c.addNode(graph.NewConstant(c.newDraft(), array))[0]
}

// MaxTableEntries limits the constant index and weight tables that rules compute.
const MaxTableEntries = 1 << 24

// NewTable returns a constant whose element at flat index i is entry(i).
func (c *Call) NewTable(dtype ndarray.DType, shape ndarray.Shape, entry func(i int) float64) *Expr {
	c.Check(shape.CheckLimits())
	if !shape.Known() || shape.Size() > MaxTableEntries {
		c.Reject("a lookup table of shape %v exceeds the limit of %d entries", shape, MaxTableEntries)
	}
	float64Table, array := ndarray.Zeros(ndarray.Float64, shape...), ndarray.Zeros(dtype, shape...)
	values := ndarray.Values[float64](float64Table)
	for i := range values {
		values[i] = entry(i)
	}
	ndarray.CastValues(array, float64Table)
	return c.NewConstant(array)
}

func (c *Call) NewScalar(dtype ndarray.DType, x float64) *Expr {
	return c.NewTable(dtype, nil, func(int) float64 { return x })
}

// NewIntVector returns an int64 constant of rank 1.
func (c *Call) NewIntVector(values ...int) *Expr {
	array := ndarray.Zeros(ndarray.Int64, len(values))
	for i, value := range values {
		ndarray.Values[int64](array)[i] = int64(value)
	}
	return c.NewConstant(array)
}

// Arange returns the int64 values 0 to size-1, along one axis of a tensor of the given rank.
func (c *Call) Arange(size, axis, rank int) *Expr {
	indices := c.Apply("_arange", Attrs{"start": 0, "stop": size, "dtype": ndarray.Int64})
	return indices.Reshape(NewUnitShape(rank).With(axis, size)...)
}

func FormatTuple(values []int) string {
	return "(" + strings.Join(sliceutil.Map(values, strconv.Itoa), ", ") + ")"
}

// NewBool returns a bool scalar.
func (c *Call) NewBool(value bool) *Expr {
	if value {
		return c.NewScalar(ndarray.Bool, 1)
	}
	return c.NewScalar(ndarray.Bool, 0)
}
