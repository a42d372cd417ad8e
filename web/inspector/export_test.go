package inspector

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/web/inspector/internal/frame"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/testgraph"
)

const markupName = "\"'></script></title>]]><img src=x onerror=alert(1)>\x00&"

func requireNoActiveContent(t *testing.T, source string) {
	for n := range parseHTML(t, source).Descendants() {
		if n.Type == html.ElementNode {
			require.NotContains(t, []string{"img", "script", "style"}, n.Data)
			for _, a := range n.Attr {
				require.False(t, a.Key == "style" || strings.HasPrefix(a.Key, "on"), a.Key)
			}
		}
	}
}

// readReport returns a report's recording, and checks that its security policy allows its style and script.
func readReport(t *testing.T, p *fakePage) recording {
	var file bytes.Buffer
	require.NoError(t, p.WriteHTML(&file, "", nil))
	var r recording
	var policy string
	for n := range parseHTML(t, file.String()).Descendants() {
		switch {
		case n.Type != html.ElementNode:
		case getAttribute(n, "http-equiv") != "":
			policy = getAttribute(n, "content")
		case getAttribute(n, "id") == "gi-recording":
			require.NoError(t, json.Unmarshal([]byte(n.FirstChild.Data), &r))
		case n.Data == "script" || n.Data == "style":
			assert.Contains(t, policy, frame.FormatHashSource(n.FirstChild.Data))
			assert.NotRegexp(t, `(?m)^@?import `, n.FirstChild.Data)
		default:
			assert.NotContains(t, []string{"img", "link"}, n.Data)
		}
	}
	return r
}

func TestNamesAreEscapedInEveryView(t *testing.T) {
	p := openPage(t, testgraph.NewFallback(t, markupName))
	p.Show(Target{Title: markupName, Plan: p.current.Plan})
	p.sendAction("select", model.HashName(markupName))
	p.sendAction("pin", "")
	p.sendAction("compare", "")
	p.sendAction("search", "<img")
	for _, tab := range allTabs {
		p.sendAction("tab", tab)
		for _, source := range p.slotHTML {
			requireNoActiveContent(t, source)
		}
	}
	assert.Contains(t, p.readText("details"), "<img src=x onerror=alert(1)>")
	for _, fragment := range readReport(t, p).Fragments {
		requireNoActiveContent(t, fragment.HTML)
	}

	var file bytes.Buffer
	require.NoError(t, p.WriteSVG(&file))
	assert.NotContains(t, file.String(), "var(")
	for decoder := xml.NewDecoder(&file); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		if start, ok := token.(xml.StartElement); ok {
			assert.Contains(t, []string{"svg", "title", "style", "g", "rect", "path", "text", "tspan"}, start.Name.Local)
		}
	}
}

func TestReportRecordsResponseForEachControl(t *testing.T) {
	r := readReport(t, openPage(t, testgraph.NewPerceptron(t, 2), testgraph.WithTraining))
	controlCount := 0
	for _, fragment := range r.Fragments {
		for n := range parseHTML(t, fragment.HTML).Descendants() {
			key, _ := model.ParsePort(getAttribute(n, "data-select"))
			require.Contains(t, r.Responses, "select "+key)
			if do := getAttribute(n, "data-do"); do != "" && n.Data == "button" {
				require.Contains(t, r.Responses, do+" "+getAttribute(n, "data-value"))
				controlCount++
			} else if n.Data == "option" && getAttribute(n.Parent, "data-do") == "look" {
				require.Contains(t, r.Responses, "look "+getAttribute(n, "value"))
			}
		}
	}
	assert.Greater(t, controlCount, len(allTabs))
	assert.Equal(t, "frame", r.Fragments[r.Responses[""][0]].Name)
}

func TestSaveReturnsEachFileType(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 2))
	file := p.sendAction("save", "symbol").(Download)
	g, err := mxnet.ReadSymbol(file.Name, file.Content, testgraph.Registry)
	require.NoError(t, err)
	assert.Equal(t, "net-symbol.json", file.Name)
	assert.Len(t, g.Nodes, len(p.Graph.Nodes))
	assert.Contains(t, string(p.sendAction("save", "svg").(Download).Content), ">relu2<")
	assert.Contains(t, string(p.sendAction("save", "report").(Download).Content), "<title>net</title>")
	assert.Equal(t, SaveParams{}, p.sendAction("save", "params"))
}
