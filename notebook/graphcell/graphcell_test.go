package graphcell_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/internal/fixtures"
	. "github.com/glassnet/glassnet/notebook/graphcell" //nolint:revive,staticcheck // qualified names would double the width of the tables
	"github.com/glassnet/glassnet/notebook/notebooktest"
	"github.com/glassnet/glassnet/notebook/output"
)

var registry = ops.Builtin()

// expandShorthand replaces "@" with "mx.sym.".
var expandShorthand = strings.NewReplacer("@", "mx.sym.").Replace

var sampleCell = expandShorthand(`width = 8
data = @Variable("data")  # the input
# a layer
fc = @FullyConnected(data, num_hidden=width, name="fc")
act = @relu(fc, name="act")  # activation
net = act
mx.plan(net, data=(4, 3))`)

func TestApplyEdit(t *testing.T) {
	for name, c := range map[string]struct {
		edits []Edit
		// changes are pairs of old and new text.
		changes []string
	}{
		"add at the end": {[]Edit{{Action: Add, Op: "FullyConnected", From: "act"}},
			[]string{"net = act", "fullyconnected1 = @FullyConnected(act, num_hidden=10, name=\"fullyconnected1\")\nnet = fullyconnected1"}},
		"add a branch": {[]Edit{{Action: Add, Op: "sum", Name: "sum", From: "fc", Attrs: graph.Attrs{"axis": "[1]"}}},
			[]string{"net = act", "_sum = @sum(fc, axis=(1,), name=\"sum\")\nnet = @Group([act, _sum])"}},
		"add disconnected nodes": {[]Edit{{Action: Add, Op: "tanh"}, {Action: Add, Attrs: graph.Attrs{"shape": "2, 3", "stype": "csr"}}},
			[]string{"net = act", "tanh1 = @tanh(name=\"tanh1\")\nvariable1 = @Variable(\"variable1\", shape=(2, 3), stype=\"csr\")\nnet = act"}},
		"add and connect": {[]Edit{{Action: Add, Op: "tanh"}, {Action: Connect, Node: "tanh1", From: "act"}},
			[]string{"net = act", "tanh1 = @tanh(act, name=\"tanh1\")\nnet = tanh1"}},
		"insert": {[]Edit{{Action: Insert, Op: "Dropout", Name: "drop", Node: "act"}},
			[]string{"act = @relu(fc", "drop = @Dropout(fc, name=\"drop\")\nact = @relu(drop"}},
		"delete and reconnect": {[]Edit{{Action: Delete, Node: "fc"}},
			[]string{"fc = @FullyConnected(data, num_hidden=width, name=\"fc\")\n", "", "relu(fc", "relu(data"}},
		"delete the output": {[]Edit{{Action: Delete, Node: "act"}}, []string{`act = @relu(fc, name="act")  `, "", "net = act", "net = fc"}},
		"delete the input": {[]Edit{{Action: Delete, Node: "data"}},
			[]string{`data = @Variable("data")  `, "", "(data, num", "(num", ", data=(4, 3)", ""}},
		"rename": {[]Edit{{Action: Rename, Node: "fc", Name: "my layer"}, {Action: Rename, Node: "data", Name: "x"}},
			[]string{`data = @Variable("data")`, `x = @Variable("x")`, "fc = @FullyConnected(data", "my_layer = @FullyConnected(x",
				`"fc"`, `"my layer"`, "relu(fc", "relu(my_layer", "data=(4", "x=(4"}},
		"set and reset": {[]Edit{
			{Action: SetAttrs, Node: "fc", Attrs: graph.Attrs{"no_bias": "True", "flatten": "False"}},
			{Action: SetAttrs, Node: "fc", Attrs: graph.Attrs{"flatten": ""}},
		}, []string{"width, name", "width, no_bias=True, name"}},
		"shape passed to mx.plan": {[]Edit{{Action: SetAttrs, Node: "data", Attrs: graph.Attrs{"shape": "(9, 9)", "dtype": "float64"}}},
			[]string{"(4, 3)", "(9, 9)", `Variable("data")`, `Variable("data", dtype="float64")`}},
		"implicit variable becomes explicit": {[]Edit{{Action: SetAttrs, Node: "fc_bias", Attrs: graph.Attrs{"shape": "8"}}},
			[]string{"fc = @FullyConnected(data, num_hidden=width,", "fc_bias = @Variable(\"fc_bias\", shape=(8,))\nfc = @FullyConnected(data, num_hidden=width, bias=fc_bias,"}},
		"no_bias disconnects the bias": {[]Edit{
			{Action: Connect, Node: "fc", Input: 2, From: "data"}, {Action: SetAttrs, Node: "fc", Attrs: graph.Attrs{"no_bias": "True"}},
		}, []string{"width, name", "width, no_bias=True, name"}},
		"definitions stay above uses": {[]Edit{{Action: Add, Name: "w"}, {Action: Connect, Node: "fc", Input: 1, From: "w"}},
			[]string{"fc = @FullyConnected(data,", "w = @Variable(\"w\")\nfc = @FullyConnected(data, w,"}},
		"disconnect and reconnect": {[]Edit{{Action: Disconnect, Node: "act"}, {Action: Connect, Node: "act", From: "fc"}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			source, expected := sampleCell, sampleCell
			for _, edit := range c.edits {
				var err error
				source, _, err = ApplyEdit(source, registry, edit)
				require.NoError(t, err)
			}
			for i := 0; i < len(c.changes); i += 2 {
				require.Contains(t, expected, expandShorthand(c.changes[i]))
				expected = strings.Replace(expected, expandShorthand(c.changes[i]), expandShorthand(c.changes[i+1]), 1)
			}
			assert.Equal(t, expected, source)
		})
	}
}

func TestImplicitOutputVariableTracksNewOutput(t *testing.T) {
	source, name, err := ApplyEdit(expandShorthand("x = @var('x')\nnet = @exp(x, name='e')\nprint(net)"), registry, Edit{Action: Add, Op: "log", From: "e"})
	require.NoError(t, err)
	assert.Equal(t, "log1", name)
	assert.Equal(t, expandShorthand("x = @var('x')\ne = @exp(x, name='e')\nlog1 = @log(e, name=\"log1\")\nnet = log1\nprint(net)"), source)
	parsed, err := Parse(source, registry)
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"x": 1, "e": 2, "log1": 3}, parsed.NodeLines())
}

func TestInvalidEditsAndSourcesAreRejected(t *testing.T) {
	for expected, edit := range map[string]Edit{
		"would create a cycle":     {Action: Connect, Node: "fc", From: "act"},
		"act has no input 1":       {Action: Connect, Node: "act", Input: 1, From: "data"},
		"data has no output 1":     {Action: Connect, Node: "act", From: "data", Output: 1},
		"fc_weight already exists": {Action: Rename, Node: "act", Name: "fc_weight"},
		"does not define node x":   {Action: Delete, Node: "x"},
		"must be of type int":      {Action: SetAttrs, Node: "fc", Attrs: graph.Attrs{"num_hidden": "print(1)"}},
		"kernel is ()":             {Action: Add, Op: "Pooling", Attrs: graph.Attrs{"kernel": "()"}},
		"requires a value":         {Action: SetAttrs, Node: "fc", Attrs: graph.Attrs{"num_hidden": ""}},
		"did you mean relu":        {Action: Add, Op: "rleu"},
	} {
		_, _, err := ApplyEdit(sampleCell, registry, edit)
		assert.ErrorContains(t, err, expected)
	}
	for source, expected := range map[string]string{
		"print(1)": "defines no nodes", "x = @var('x')\nx = @relu(x, name='r')": "assigned twice", "x = @var('x')\ny = @relu(x)": "a unique name",
		"x = @var('x')\ny = @relu(x + 1, name='y')": "an input must be a node", "y = @relu(data=elsewhere, name='y')": "not a node of this cell",
		"for i in [1]:\n  x = @var('x')": "one node to one variable", "x = @var('x'); y = 1": "one node to one variable",
	} {
		_, err := Parse(expandShorthand(source), registry)
		assert.ErrorContains(t, err, expected, source)
	}
}

// After any sequence of edits, the cell runs, keeps its comments, and creates every node that it defines.
func TestRandomEditsPreserveValidCell(t *testing.T) {
	n := notebooktest.New(t)
	operators := []string{"", "relu", "FullyConnected", "elemwise_add", "Concat", "SliceChannel", "BatchNorm", "Pooling", "reshape_like"}
	attrs := []graph.Attrs{nil, {"no_bias": "True"}, {"output_mean_var": "True"}, {"output_mean_var": ""}, {"num_outputs": "3"}, {"num_outputs": "1"}, {"shape": "4, 3"}}
	applied := 0
	for seed := range uint64(10) {
		random, source := rand.New(rand.NewPCG(seed, 0)), strings.Replace(sampleCell, "mx.plan(net, data=(4, 3))", "mx.plan(net)", 1)
		nodes := []string{"data", "fc", "act"}
		for i := range 40 {
			pick := func(items []string) string { return items[random.IntN(len(items))] }
			edit := Edit{
				Action: []Action{Add, Add, Insert, Connect, Connect, Disconnect, Delete, Rename, SetAttrs}[random.IntN(9)],
				Node:   pick(nodes), Input: random.IntN(5) / 2, From: pick(nodes), Output: random.IntN(5) / 4, Op: pick(operators), Name: fmt.Sprint("n\"", i),
			}
			if edit.Action == SetAttrs {
				edit.Attrs = attrs[random.IntN(len(attrs))]
			}
			edited, _, err := ApplyEdit(source, registry, edit)
			if err != nil {
				continue
			}
			context := fmt.Sprintf("%+v on\n%s\ngave\n%s", edit, source, edited)
			source, applied = edited, applied+1
			if err := n.RunText(t.Context(), strings.TrimSuffix(source, "mx.plan(net)")); err != nil {
				require.NoError(t, err, context)
			}
			_ = n.RunText(t.Context(), source) // shape errors are allowed
			parsed, err := Parse(source, registry)
			require.NoError(t, err, context)
			nodes = append(graph.NamesOf(n.LastPlanEvent().Canvas.Nodes), "undefined")
			for name := range parsed.NodeLines() {
				require.Contains(t, nodes, name, context)
			}
			require.Equal(t, 3, strings.Count(source, "#"), context)
		}
	}
	assert.Greater(t, applied, 100)
}

func TestEveryOperatorCanBeAdded(t *testing.T) {
	n := notebooktest.New(t)
	for _, op := range registry.Ops() {
		if !op.Internal {
			source, _, err := ApplyEdit(expandShorthand("net = @Group([])"), registry, Edit{Action: Add, Op: op.Name})
			if assert.NoError(t, err) {
				assert.Nil(t, n.RunText(t.Context(), source), source)
			}
		}
	}
}

func summarizeGraph(g *graph.Graph) (lines []string) {
	for _, n := range g.Nodes {
		line := n.OpName()
		if n.IsVariable() {
			spec, _ := n.Declared()
			line = fmt.Sprint(n.Name, spec, n.Attrs["__lr_mult__"], n.Attrs["__init__"])
		} else if !n.Op.IsUnknown() {
			for _, a := range n.Op.Attributes() {
				line += strings.NewReplacer(" ", "", "[", "", "]", "", "(", "", ",)", "", ")", "").Replace(n.Attrs[a.Name]) + ";"
			}
		}
		for _, v := range n.Inputs {
			line += fmt.Sprint(" ", v.Node.OpName(), v.Index)
		}
		lines = append(lines, line)
	}
	return lines
}

func requireRoundTrip(t *testing.T, g *graph.Graph) {
	source, variable, err := FormatGraph(g, registry, nil, nil)
	require.NoError(t, err)
	_, err = Parse(source, registry)
	require.NoError(t, err)
	n := notebooktest.New(t)
	n.MustRun(source + "\n" + variable)
	assert.Equal(t, summarizeGraph(g), summarizeGraph(n.OutputsOfType[output.Symbol]()[0].Graph))
}

func TestFormatGraphRoundTripsEdgeCases(t *testing.T) {
	n := notebooktest.New(t)
	n.MustRun(expandShorthand(`
x = @Variable('<img "x">', shape=(0, 4), stype="csr", init="zeros")
parts = @split(@relu(@relu(x, name="for"), name="for"), 2)
odd = @stand_in("Future", parts[1], outputs=2, attrs={"a b": "c"})
@Group([@FullyConnected(odd[0], bias=x, num_hidden=1, lr_mult=2, name="np"), parts[0] ** 1e-5, @concat(*[x] * 300)])`))
	requireRoundTrip(t, n.OutputsOfType[output.Symbol]()[0].Graph)
}

func TestFormatGraphRoundTripsReferenceNetworks(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(fixtures.Shared(t, "reference/nets"), "*-symbol.json"))
	require.NoError(t, err)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			g, err := mxnet.ReadSymbol(path, fixtures.Read(t, path), registry)
			require.NoError(t, err)
			requireRoundTrip(t, g)
		})
	}
}

func FuzzApplyEdit(f *testing.F) {
	for action := range 7 {
		f.Add(sampleCell, action, "act", "fc", 0)
		f.Add(InitialSource, action, "data", "data", 1)
	}
	f.Fuzz(func(t *testing.T, source string, action int, node, from string, input int) {
		actions := []Action{Add, Insert, Connect, Disconnect, Delete, Rename, SetAttrs}
		edit := Edit{Action: actions[uint(action)%7], Node: node, From: from, Input: input, Op: "Concat", Name: "new"}
		if edited, _, err := ApplyEdit(source, registry, edit); err == nil {
			_, err = Parse(edited, registry)
			require.NoError(t, err)
		}
	})
}
