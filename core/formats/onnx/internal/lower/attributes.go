package lower

import (
	"math"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

func (c *Call) HasAttr(name string) bool { return c.Node.Attrs[name] != nil }

func (c *Call) Attr(name string) *proto.Attribute {
	c.Require(c.HasAttr(name), "the required attribute %s is missing", name)
	return c.Node.Attrs[name]
}

// IntAttr returns an integer attribute, clamped by ClampSize. Without a fallback, the attribute is required.
func (c *Call) IntAttr(name string, fallback ...int) int {
	return ClampSize(c.ExactIntAttr(name, fallback...))
}

// ExactIntAttr is IntAttr without clamping, for an element value rather than a size.
func (c *Call) ExactIntAttr(name string, fallback ...int) int {
	if !c.HasAttr(name) && fallback != nil {
		return fallback[0]
	}
	c.Require(len(c.Attr(name).Ints) == 1, "the attribute %s must be an integer", name)
	return c.Attr(name).Ints[0]
}

func (c *Call) BoolAttr(name string) bool { return c.IntAttr(name, 0) != 0 }

func (c *Call) FloatAttr(name string, fallback float64) float64 {
	if !c.HasAttr(name) {
		return fallback
	}
	c.Require(len(c.Attr(name).Floats) == 1, "the attribute %s must be a float", name)
	return c.Attr(name).Floats[0]
}

// EnumAttr returns a string attribute, which must be one of choices. The first choice is the default.
func (c *Call) EnumAttr(name string, choices ...string) string {
	if !c.HasAttr(name) {
		return choices[0]
	}
	text := strings.Join(c.Attr(name).Strings, " ")
	if text == "" {
		return choices[0]
	}
	if !slices.Contains(choices, text) {
		c.Reject("the attribute %s must be one of %s, got %q", name, strings.Join(choices, ", "), text)
	}
	return text
}

func (c *Call) IntsAttr(name string, fallback ...int) []int {
	if !c.HasAttr(name) {
		return fallback
	}
	return append([]int{}, sliceutil.Map(c.Attr(name).Ints, ClampSize)...)
}

// SizesAttr returns an attribute of count integers in [minValue, 2^31). If it is absent, each is fallback.
func (c *Call) SizesAttr(name string, count, minValue, fallback int) []int {
	list := c.IntsAttr(name)
	if len(list) == 0 {
		list = RepeatInt(fallback, count)
	}
	c.Require(len(list) == count && !slices.ContainsFunc(list, func(size int) bool { return size < minValue || size > math.MaxInt32 }),
		"the attribute %s must be %s in [%d, 2^31), got %s", name, diag.FormatCount(count, "integer"), minValue, FormatTuple(list))
	return list
}

// IntsArg returns integers that are an attribute in old opsets and input i in new ones, or nil if both are absent.
func (c *Call) IntsArg(name string, i int) []int {
	if t := c.OptionalInput(i); t != nil {
		return t.Ints()
	}
	return c.IntsAttr(name)
}

// IntArg is IntsArg for one integer.
func (c *Call) IntArg(name string, i int, fallback ...int) int {
	if t := c.OptionalInput(i); t != nil {
		return t.Int()
	}
	return c.IntAttr(name, fallback...)
}

// DTypeAttr returns an attribute that holds a dtype code. If fallback is UnknownDType, the attribute is required.
func (c *Call) DTypeAttr(name string, fallback ndarray.DType) ndarray.DType {
	if fallback != ndarray.UnknownDType && c.IntAttr(name, 0) == 0 {
		return fallback
	}
	dtype, err := proto.DTypeFromCode(c.IntAttr(name))
	c.Check(err)
	return dtype
}

func (c *Call) TensorAttr(name string) *Expr {
	t := c.Attr(name).Tensor
	c.Require(t != nil, "the attribute %s must be a tensor", name)
	c.Check(t.Err)
	return c.NewConstant(t.Array)
}

// FloatVectorAttr returns a required list attribute as a constant.
func (c *Call) FloatVectorAttr(name string, dtype ndarray.DType) *Expr {
	values := c.Attr(name).Floats
	return c.NewTable(dtype, ndarray.Shape{len(values)}, func(i int) float64 { return values[i] })
}

// FeatureVectorAttr is FloatVectorAttr for a list with one value for all features, or one for each.
func (c *Call) FeatureVectorAttr(name string, dtype ndarray.DType, featureCount int) *Expr {
	return c.FloatVectorAttr(name, dtype).RequireFeatureCount(name, featureCount)
}

func (t *Expr) RequireFeatureCount(name string, featureCount int) *Expr {
	t.Call.Require(t.Size() == 1 || t.Size() == featureCount, "%s has %d values, expected 1 or %d", name, t.Size(), featureCount)
	return t
}

// RequiredIntsArg is IntsArg for a required argument.
func (c *Call) RequiredIntsArg(name string, i int) []int {
	c.Require(c.HasAttr(name) || c.OptionalInput(i) != nil, "the required input or attribute %s is missing", name)
	return c.IntsArg(name, i)
}
