package graphview

import (
	"fmt"
	"strings"

	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

func (sc *Scene) formatItemClass(it *Item) string {
	var class string
	switch {
	case it.IsOpen:
		return "gi-frame"
	case it.IsTerminal:
		class = "gi-terminal"
	case it.Scope != nil:
		class = "gi-scope " + it.color.Class()
	case it.isFused():
		class = "gi-node gi-fused " + it.color.Class()
	default:
		class = "gi-node " + it.color.Class()
	}
	if it.hasWarning {
		class += " gi-alarm"
	}
	if it.hasWarning || it.color != "" && it.color == sc.focusColor {
		class += " gi-notable"
	}
	if sc.isImplicitInput(it) {
		class += " gi-open"
	}
	return class
}

// isImplicitInput reports whether the item is a variable on the canvas that represents an unconnected input.
func (sc *Scene) isImplicitInput(it *Item) bool {
	return sc.source.OnCanvas && it.node != nil && sc.source.Network.FindImplicitOwner(it.node) != nil
}

func (it *Item) formatTooltip() string {
	if it.node != nil {
		return format.ShortenName(it.node.Name) + ": " + format.ShortenName(model.FormatTitle(it.node))
	}
	return it.Title()
}

func formatTranslation(x, y float64) string {
	return "translate(" + format.Pixels(x) + " " + format.Pixels(y) + ")"
}

// formatMinimapPath returns one SVG path with a rectangle for each item that is not an open scope.
func (sc *Scene) formatMinimapPath() string {
	var d strings.Builder
	for _, it := range sc.Items {
		if b := it.bounds; !it.IsOpen {
			fmt.Fprintf(&d, "M%.0f %.0fh%.0fv%.0fh-%.0fz", b.X, b.Y, b.Width, b.Height, b.Width)
		}
	}
	return d.String()
}
