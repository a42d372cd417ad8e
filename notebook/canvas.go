package notebook

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/notebook/graphcell"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// canvasRecorder collects the nodes that a graph cell creates while it runs.
type canvasRecorder struct {
	nodes      []*graph.Node
	isReported bool
}

func (in *Interpreter) startCanvasRecording(cell Cell) {
	in.canvas = nil
	in.library.SetNodeListener(nil)
	if parsed, err := graphcell.Parse(cell.Source, in.config.Runtime.Registry()); err == nil {
		lines := parsed.NodeLines()
		in.canvas = &canvasRecorder{}
		in.library.SetNodeListener(func(n *graph.Node) {
			if lines[n.Name] > 0 {
				in.canvas.nodes = append(in.canvas.nodes, n)
			}
		})
	}
}

// buildGraph returns a graph whose outputs are the recorded nodes without consumers. It returns nil if c is nil, as it
// is outside graph cells.
func (c *canvasRecorder) buildGraph() *graph.Graph {
	if c == nil {
		return nil
	}
	isConsumed := map[*graph.Node]bool{}
	var outputs []graph.Value
	for _, n := range slices.Backward(c.nodes) {
		if !isConsumed[n] {
			outputs = append(outputs, n.Out(0))
		}
		for _, v := range n.Inputs {
			isConsumed[v.Node] = true
		}
	}
	slices.Reverse(outputs)
	c.isReported = true
	return graph.New(outputs...)
}

// reportPartialCanvas emits the nodes that a graph cell created before cellErr, so that the user can fix the error on
// the canvas.
func (in *Interpreter) reportPartialCanvas(cell Cell, cellErr *diag.Error) {
	if in.canvas == nil || in.canvas.isReported || cellErr.ID == python.Cancelled {
		return
	}
	g := in.canvas.buildGraph()
	graphPlan, _ := in.config.Runtime.Plan(g, plan.Options{Settings: new(in.library.Settings())})
	in.config.Listener(output.PlanEvent{Plan: graphPlan, Err: cellErr, Location: cell.startLocation(), Canvas: g})
}
