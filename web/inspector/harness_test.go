package inspector

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/web/inspector/internal/action"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/testgraph"
)

// fakePage simulates a session and its browser page.
type fakePage struct {
	*Inspector
	*testgraph.Config
	t        testing.TB
	slotHTML map[string]string
}

func openPage(t testing.TB, g *graph.Graph, options ...testgraph.Option) *fakePage {
	p := &fakePage{New(), testgraph.NewConfig(t, g, options...), t, map[string]string{}}
	p.replanGraph()
	return p
}

// replanGraph returns the names of the fragments that changed.
func (p *fakePage) replanGraph() []string {
	p.Show(p.BuildTarget())
	return p.updateSlots()
}

// updateSlots returns the names of the fragments that changed.
func (p *fakePage) updateSlots() []string {
	p.ShowLog(p.Runtime.Events(), p.Runtime.Cache())
	fragments, err := p.Changes()
	require.NoError(p.t, err)
	var names []string
	for _, f := range fragments {
		p.slotHTML[f.Name], names = f.HTML, append(names, f.Name)
	}
	return names
}

func (p *fakePage) tryAction(a action.Action) (Request, error) {
	message, err := json.Marshal(a)
	require.NoError(p.t, err)
	return p.Apply(message)
}

// runAction applies an action, fulfills its request if it is a setting or a measurement, and returns the request.
func (p *fakePage) runAction(a action.Action) Request {
	p.t.Helper()
	request, err := p.tryAction(a)
	require.NoError(p.t, err)
	switch r := request.(type) {
	case SetSwitches:
		p.Settings, err = r.Apply(p.Settings)
		require.NoError(p.t, err)
		p.replanGraph()
	case MeasureTask:
		p.ApplyMeasurement(r.Run(context.Background(), p.Runtime))
	}
	p.runPendingAnalysis()
	p.updateSlots()
	return request
}

func (p *fakePage) sendAction(do, value string) Request {
	p.t.Helper()
	return p.runAction(action.Action{Do: do, Value: value})
}

func (p *fakePage) changeSetting(name, value string) {
	p.runAction(action.Action{Do: "switch", Name: name, Value: value})
}

// findElements returns the elements of a slot whose attribute contains a space-separated token.
func (p *fakePage) findElements(slotName, attribute, token string) []*html.Node {
	var elements []*html.Node
	for n := range parseHTML(p.t, p.slotHTML[slotName]).Descendants() {
		if strings.Contains(" "+getAttribute(n, attribute)+" ", " "+token+" ") {
			elements = append(elements, n)
		}
	}
	return elements
}

func (p *fakePage) readText(slotName string) string {
	return extractText(parseHTML(p.t, p.slotHTML[slotName]))
}

func (p *fakePage) findCard(nodeName string) *html.Node {
	p.t.Helper()
	for _, n := range p.findElements("graph", "class", "gi-node") {
		if getAttribute(n, "data-select") == model.HashName(nodeName) {
			return n
		}
	}
	require.Fail(p.t, "no card for node", nodeName)
	return nil
}

// listClosedScopes maps labels to keys.
func (p *fakePage) listClosedScopes() map[string]string {
	keys := map[string]string{}
	for _, it := range p.scene().Items {
		if it.Scope != nil && !it.IsOpen {
			keys[it.Scope.Label] = it.Key
		}
	}
	return keys
}

func parseHTML(t testing.TB, source string) *html.Node {
	document, err := html.Parse(strings.NewReader(source))
	require.NoError(t, err)
	return document
}

func getAttribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func extractText(n *html.Node) string {
	var words []string
	for child := range n.Descendants() {
		if child.Type == html.TextNode {
			words = append(words, strings.Fields(child.Data)...)
		}
	}
	return strings.Join(words, " ")
}
