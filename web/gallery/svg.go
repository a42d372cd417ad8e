package gallery

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/web/internal/layout"
)

const (
	width, height, margin     = 480, 240, 20
	graphHeight, memoryMapTop = 84, 124
	maxNodeCount              = 400

	// An SVG in an <img> cannot read the theme's variables. These colors suit both light and dark backgrounds.
	blue, orange, purple, red, gray = "#3290d0", "#e69f00", "#cc79a7", "#e4572e", "#8895a5"
)

// canvas holds SVG path data. boxes is keyed by fill color, and is drawn above lines.
type canvas struct {
	lines []string
	boxes map[string][]string
}

func newCanvas() *canvas { return &canvas{boxes: map[string][]string{}} }

func (c *canvas) addBox(color string, x, y, w, h float64) {
	c.boxes[color] = append(c.boxes[color], fmt.Sprintf("M%.0f %.0fh%.0fv%.0fh-%.0[3]fz", x, y, max(w, 1), max(h, 1)))
}

func (c *canvas) encodeSVG() []byte {
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d">`, width, height)
	// Shapes that round to the same pixels are drawn once.
	joinShapes := func(shapes []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(shapes))), "")
	}
	svg = fmt.Appendf(svg, `<path fill="none" stroke=%q d=%q/>`, gray, joinShapes(c.lines))
	for _, color := range slices.Sorted(maps.Keys(c.boxes)) {
		svg = fmt.Appendf(svg, `<path fill=%q d=%q/>`, color, joinShapes(c.boxes[color]))
	}
	return append(svg, "</svg>"...)
}

func drawPlan(graphPlan *plan.Plan) []byte {
	c := newCanvas()
	if graphPlan.Bytes.Intermediate == 0 {
		c.drawGraph(graphPlan, (height-graphHeight)/2)
	} else {
		c.drawGraph(graphPlan, margin)
		c.drawMemoryMap(graphPlan)
	}
	return c.encodeSVG()
}

// drawGraph draws the operators from left to right.
func (c *canvas) drawGraph(graphPlan *plan.Plan, top float64) {
	var nodes []*graph.Node
	var g layout.Graph
	index := map[*graph.Node]int{}
	for _, n := range graphPlan.Source.Nodes {
		if n.IsVariable() || len(nodes) == maxNodeCount {
			continue
		}
		for _, in := range n.Inputs {
			if from, found := index[in.Node]; found {
				g.Edges = append(g.Edges, layout.Edge{From: from, To: len(nodes)})
			}
		}
		index[n], nodes = len(nodes), append(nodes, n)
		g.Nodes = append(g.Nodes, layout.Node{Width: 20, Height: 30, Parent: layout.NoParent})
	}
	drawing := layout.Draw(g)
	scaleX, scaleY := (width-2*margin)/drawing.Height, min(graphHeight/drawing.Width, 1.5)
	top += (graphHeight - scaleY*drawing.Width) / 2
	for _, route := range drawing.Routes {
		var points []string
		for _, p := range route.Points {
			points = append(points, fmt.Sprintf("%.0f %.0f", margin+scaleX*p.Y, top+scaleY*p.X))
		}
		c.lines = append(c.lines, "M"+strings.Join(points, " "))
	}
	for i, b := range drawing.Boxes {
		c.addBox(selectNodeColor(graphPlan, nodes[i]), margin+scaleX*b.Y, top+scaleY*b.X,
			max(scaleX*b.Height, 2), max(scaleY*b.Width, 3))
	}
}

func selectNodeColor(graphPlan *plan.Plan, n *graph.Node) string {
	switch step := graphPlan.Step(n); {
	case step != nil && step.Dispatch == graph.FallbackDispatch:
		return red
	case slices.Contains(n.InputNames(), "weight"):
		return blue
	case len(n.Inputs) > 1:
		return purple
	}
	return orange
}

// drawMemoryMap draws each live range, with steps on the x axis and arena offsets on the y axis.
func (c *canvas) drawMemoryMap(graphPlan *plan.Plan) {
	columns := make([]float64, len(graphPlan.Steps)+1)
	for i, step := range graphPlan.Steps {
		if columns[i+1] = columns[i]; step.Runs() {
			columns[i+1]++
		}
	}
	arenaBytes := 1
	for _, buffer := range graphPlan.Buffers {
		arenaBytes = max(arenaBytes, buffer.Offset+buffer.Bytes)
	}
	columnWidth := (width - 2*margin) / max(columns[len(graphPlan.Steps)], 1)
	byteHeight := (height - margin - memoryMapTop) / float64(arenaBytes)
	for _, buffer := range graphPlan.Buffers {
		for _, liveRange := range buffer.LiveRanges {
			color, from, to := blue, columns[liveRange.First], columns[min(liveRange.Last+1, len(graphPlan.Steps))]
			if liveRange.First >= graphPlan.ForwardSteps {
				color = orange
			}
			c.addBox(color, margin+columnWidth*from, height-margin-byteHeight*float64(buffer.Offset+liveRange.Bytes),
				columnWidth*(to-from)-2, byteHeight*float64(liveRange.Bytes)-2)
		}
	}
}

// drawCells draws each line of text as a bar.
func drawCells(cells []notebook.Cell) []byte {
	const lineHeight, charWidth = 14, 4
	c, y := newCanvas(), float64(margin)
	for _, cell := range cells {
		color := gray
		if cell.Kind == notebook.Code {
			color = blue
		}
		for line := range strings.Lines(cell.Source) {
			if charCount := len(strings.TrimSpace(line)); charCount > 0 && y < height-margin {
				c.addBox(color, margin, y, min(float64(charCount*charWidth), width-2*margin), lineHeight/2)
				y += lineHeight
			}
		}
		y += lineHeight / 2
	}
	return c.encodeSVG()
}
