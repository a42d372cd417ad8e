package inspector

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"

	"github.com/a-h/templ"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/web/inspector/internal/action"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/frame"
	"github.com/glassnet/glassnet/web/inspector/internal/graphview"
	"github.com/glassnet/glassnet/web/inspector/internal/profileview"
	"github.com/glassnet/glassnet/web/internal/theme"
)

func (in *Inspector) saveFile(kind string) (Request, error) {
	w := in.current
	if w.IsEmpty() {
		return nil, action.Errorf("cannot save %q: no network is shown", format.ShortenName(kind))
	}
	var content bytes.Buffer
	newDownload := func(suffix, mediaType string, err error) (Request, error) {
		return Download{w.Target.FileStem() + suffix, mediaType, content.Bytes()}, err
	}
	switch {
	case kind == "svg":
		return newDownload(".svg", "image/svg+xml", in.writeCurrentSVG(&content))
	case kind == "report":
		return newDownload(".html", "text/html", in.WriteHTML(&content, "", nil))
	case kind == "symbol":
		return newDownload("-symbol.json", "application/json", writeSymbol(&content, w.Plan))
	case kind == "params":
		return SaveParams{}, nil
	case kind == "trace" && w.Measurement != nil:
		trace, err := profileview.EncodeTrace(w.Measurement)
		return Download{w.Target.FileStem() + "-trace.json", "application/json", trace}, err
	}
	return nil, action.Errorf("cannot save %q: no such file is available", format.ShortenName(kind))
}

func writeSymbol(w io.Writer, p *plan.Plan) (err error) {
	g := p.Source
	if workload.IsForeign(g) {
		if g, _, err = workload.LowerToMXNet(g, p.Options, nil); err != nil {
			return err
		}
	}
	return mxnet.WriteSymbol(w, g)
}

// cloneForExport returns a static inspector with the same data and the initial view state.
func (in *Inspector) cloneForExport() *Inspector {
	clone := New()
	clone.current, clone.log, clone.comparison, clone.isStatic = in.current, in.log, in.comparison, true
	maps.Copy(clone.analyses, in.analyses)
	return clone
}

// WriteSVG writes the graph as a self-contained file: every node or, if they are too many, the scopes.
func (in *Inspector) WriteSVG(w io.Writer) (err error) {
	defer diag.Recover(&err)
	clone := in.cloneForExport()
	clone.graph.Folding, clone.graph.ShowBackward = graphview.Flat, true
	return clone.writeCurrentSVG(w)
}

// writeCurrentSVG writes the graph with its current folding and coloring.
func (in *Inspector) writeCurrentSVG(w io.Writer) error {
	clone := in.cloneForExport()
	clone.viewState, clone.isEditing = in.viewState, false
	return clone.scene().Image(theme.ResolveVariables(readAsset("drawing.css"))).Render(context.Background(), w)
}

// WriteHTML writes a self-contained page with every tab. It puts header, which may be nil, above the inspector.
// headerCSS is the style sheet of header.
func (in *Inspector) WriteHTML(w io.Writer, headerCSS string, header templ.Component) (err error) {
	defer diag.Recover(&err)
	recordingJSON, err := recordResponses(in.cloneForExport())
	if err != nil {
		return err
	}
	styleSheet := theme.CSS + bundleAsset("inspector.css", `@import "(.*)";`) + headerCSS
	script := bundleAsset("report.js", `import \{.*\} from "(.*)";`)
	title := cmp.Or(format.ShortenName(in.current.Target.Title), "glassnet")
	return frame.Report(title, styleSheet, script, recordingJSON, header).Render(context.Background(), w)
}
