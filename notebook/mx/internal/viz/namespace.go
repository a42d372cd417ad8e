// Package viz implements mx.viz and the interactive controls: functions that emit graphs, tables, charts and sliders.
package viz

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// namespace is one notebook's mx.viz.
type namespace struct{ env *base.Env }

// Install adds viz, slider and choice to the module mx.
func Install(mx *python.Module, env *base.Env) {
	ns := &namespace{env}
	ns.defineViews(mx)
	ns.defineControls(mx)
}

func (ns *namespace) defineViews(mx *python.Module) {
	mx.Set("viz visualization", python.NewModule("mx.viz", "Graph drawings, tables and charts.").
		AddFunction("plot_network(symbol, title=None, save_format='pdf', shape=None, dtype=None, node_attrs=None, hide_weights=True)",
			"Draws a graph, with the shapes that follow from the given ones. The page determines the format and the style.",
			func(s *sym.Symbol, title string, _ base.Ignored[string], shapes map[string]base.Dims, dtypes map[string]base.DType,
				_ base.Ignored[python.Keywords], _ base.Ignored[bool],
			) (python.Value, error) {
				p, inferErr := s.Infer(shapes, dtypes)
				if err := ns.env.Emit(output.Symbol{Graph: s.Graph(), Specs: p.Specs, Title: title}); err != nil || shapes == nil {
					inferErr = err
				}
				return displayedGraph{python.Object{Class: displayedGraphClass}}, inferErr
			}).
		AddFunction("print_summary(symbol, shape=None, line_length=120, positions=None)",
			"Lists the layers with their shapes and parameters.", ns.printSummary).
		AddFunction("show(array, style='table', title=None)", "Draws an array as a table, heatmap, image or pattern.", ns.showArray).
		AddFunction("table(rows, columns=None, title=None)", "A table of rows of values.", newTable).
		AddFunction("bars(rows, columns=None, title=None)", "A table with a bar for the number that ends each row.", newBarChart).
		AddFunction("point(series, x, y, chart=None)", "Appends a point to a chart's series.",
			func(series string, x, y float64, chart string) error {
				return ns.env.EmitPoint(output.Point{Chart: cmp.Or(chart, series), Series: series, X: x, Y: y})
			}).
		AddFunction("progress(done, total, label='progress')", "Updates a progress bar.", func(done, total int, label string) error {
			return ns.env.Emit(output.Progress{Label: label, Done: done, Total: total})
		}))
}

// displayedGraph is the result of plot_network, which has already emitted the graph.
type displayedGraph struct{ python.Object }

// Render implements base.Displayable.
func (displayedGraph) Render() (output.Output, error) { return nil, nil }

var displayedGraphClass = python.NewClass("Drawing", "A graph that has been displayed.").
	AddMethod("view(*args, **kwargs)", "Does nothing: the graph is already displayed.",
		func(displayedGraph, base.Ignored[python.Value], base.Ignored[python.Value]) {})

func (ns *namespace) showArray(a np.ArrayLike, style, title string) error {
	styles := []string{string(output.StyleTable), string(output.StyleHeatMap), string(output.StyleImage), string(output.StylePattern)}
	if !slices.Contains(styles, style) {
		return diag.New(python.ValueError, "unknown style %q", style).Suggest(style, styles)
	}
	rendered, err := array.Render(a.Value, output.Style(style), title)
	if err != nil {
		return err
	}
	return ns.env.Emit(rendered)
}
