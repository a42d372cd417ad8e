package widgets

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

// Color names a color of the theme. The zero value is no color.
type Color string

// The theme's hues.
const (
	Blue   Color = "blue"
	Orange Color = "orange"
	Green  Color = "green"
	Purple Color = "purple"
	Sky    Color = "sky"
	Yellow Color = "yellow"
	Red    Color = "red"
	Gray   Color = "grey"
)

// DashedLine makes Swatch draw a dashed line instead of a square.
const DashedLine Color = "level"

// Class returns the CSS class of c.
func (c Color) Class() string { return "gi-" + cmp.Or(string(c), "plain") }

// LegendEntry explains a color.
type LegendEntry struct {
	Color Color
	Label string
}

// ChooseOperatorColor classifies n by the properties of its operator, so a new operator needs no entry here.
// Variables, layout conversions and unknown operators have no color.
func ChooseOperatorColor(n *graph.Node) Color {
	n = model.ListMembers(cmp.Or(n.Forward(), n))[0]
	switch inputs := n.InputNames(); {
	case n.IsVariable() || model.IsConversion(n) || n.Op.IsUnknown():
		return ""
	case len(n.Op.Labels) > 0:
		return Yellow
	case slices.Contains(inputs, "weight"):
		return Blue
	case slices.Contains(inputs, "gamma"):
		return Green
	case len(inputs) > 1 || n.Op.Variadic:
		return Purple
	case n.Op.Dense.Any != nil:
		return Gray
	case len(n.Aliases()) > 0:
		return Orange
	}
	return Sky
}

// ChooseChartColor is ChooseOperatorColor with Gray in place of no color.
func ChooseChartColor(n *graph.Node) Color { return cmp.Or(ChooseOperatorColor(n), Gray) }
