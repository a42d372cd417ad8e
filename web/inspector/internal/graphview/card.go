package graphview

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
	"github.com/glassnet/glassnet/web/internal/layout"
)

const (
	maxLabelRunes  = 36
	maxWeightRows  = 6
	maxStripColors = 60
	// A fused node of more than maxSections members is drawn as a single operator.
	maxSections = 32
)

// card is the content of an item.
type card struct {
	// sections has one entry for each member of a fused node, and otherwise one entry.
	sections []section
	// caption describes the outgoing values. badge explains color or hasWarning.
	caption, badge string
	color          widgets.Color
	hasWarning     bool
	// colorStrip holds the color of each operator in a closed scope.
	colorStrip []widgets.Color
}

// section is one operator's part of a card. Without a subtitle it is drawn as a pill.
type section struct {
	key, title, attributes, subtitle string
	weightRows                       []weightRow
	color                            widgets.Color
	// bounds is relative to the card, and is set only in a fused card.
	bounds layout.Box
}

// weightRow shows one or more consecutive weights that have the same spec.
type weightRow struct {
	key, label, spec string
	input            int
}

// Title returns the first line of the card.
func (c card) Title() string { return c.sections[0].title }

// Subtitle returns the second line of the card: a node's name, or a scope's size.
func (c card) Subtitle() string { return c.sections[0].subtitle }

func (c card) isFused() bool { return len(c.sections) > 1 }

func newPillCard(title string) card {
	return card{sections: []section{{title: format.Shorten(title, maxLabelRunes)}}}
}

// cardBuilder fills in the text of a scene's cards.
type cardBuilder struct {
	scene                              *Scene
	useOperatorColors, showEdgeDetails bool
}

func (b cardBuilder) buildCards() {
	for _, it := range b.scene.Items {
		switch n := it.node; {
		case it.IsTerminal:
		case it.Scope != nil:
			it.card = b.buildScopeCard(it.Scope.Label, b.scene.ListNodes(it))
		case n.IsVariable():
			it.card = newPillCard(n.Name)
		case model.IsConversion(n):
			it.card = newPillCard("to " + model.LookupSpec(b.scene.specs, n.Out(0)).Layout.String())
		default:
			it.sections = b.buildSections(n)
		}
		it.caption = b.formatCaption(it)
	}
}

func (b cardBuilder) buildScopeCard(label string, nodes []*graph.Node) card {
	var c card
	flops := 0
	for _, n := range nodes {
		if step := b.scene.source.Network.FindStep(n); step != nil {
			flops += step.FLOPs
		}
		for _, member := range model.ListMembers(n) {
			c.colorStrip = append(c.colorStrip, widgets.ChooseChartColor(member))
		}
	}
	subtitle := diag.FormatCount(len(c.colorStrip), "node")
	if flops >= 1000 {
		subtitle += " · " + format.FLOPs(flops) + "FLOP"
	} else if flops > 0 {
		subtitle += " · " + format.FLOPs(flops) + " FLOP"
	}
	if len(c.colorStrip) > maxStripColors || !b.useOperatorColors {
		c.colorStrip = nil
	}
	c.sections = []section{{title: format.Shorten(label, 2*maxLabelRunes), subtitle: subtitle}}
	return c
}

// buildSections places the parallel branches of a fused node side by side, above the members that join them.
func (b cardBuilder) buildSections(n *graph.Node) []section {
	isForward, members := b.scene.outline.FindIndex(n) < b.scene.outline.ForwardCount, model.ListMembers(n)
	if len(members) > maxSections {
		members = []*graph.Node{n}
	}
	if len(members) == 1 {
		return []section{b.buildSection(members[0], isForward)}
	}
	var sections []section
	addColumn := func(nodes []*graph.Node, x, y, width float64) (right, bottom float64) {
		first := len(sections)
		for _, member := range nodes {
			s := b.buildSection(member, isForward)
			s.bounds = layout.Box{X: x, Y: y, Height: s.height()}
			sections, width, y = append(sections, s), max(width, s.width()), y+s.height()+sectionGap
		}
		for i := first; i < len(sections); i++ {
			sections[i].bounds.Width = width
		}
		return x + width + sectionGap, y
	}
	branches, joinNodes := splitBranches(n)
	if len(branches) < 2 {
		branches, joinNodes = nil, members
	}
	x, y := float64(sectionGap), float64(sectionGap)
	for _, branch := range branches {
		right, bottom := addColumn(branch, x, sectionGap, 0)
		x, y = right, max(y, bottom)
	}
	addColumn(joinNodes, sectionGap, y, x-2*sectionGap)
	return sections
}

// splitBranches partitions the members of a fused node into one branch for each input of the last member, and the rest.
func splitBranches(n *graph.Node) (branches [][]*graph.Node, rest []*graph.Node) {
	subgraph := n.Subgraphs[0]
	last := subgraph.Outputs[0].Node
	for _, member := range subgraph.Nodes {
		if !member.IsVariable() {
			rest = append(rest, model.ListMembers(member)...)
			if slices.ContainsFunc(last.Inputs, func(v graph.Value) bool { return v.Node == member }) {
				branches, rest = append(branches, rest), nil
			}
		}
	}
	return branches, rest
}

func (b cardBuilder) buildSection(n *graph.Node, isForward bool) section {
	w := b.scene.source.Network
	title := model.FormatTitle(n)
	if w.IsRecomputation(n) {
		title = model.FormatRecomputationTitle(n)
	}
	s := section{
		key: w.Key(n.Root()), title: format.Shorten(title, maxLabelRunes),
		attributes: format.Shorten(summarizeAttributes(n.Attrs), maxLabelRunes),
		subtitle:   cmp.Or(format.Shorten(n.Name, maxLabelRunes), " "),
	}
	if b.useOperatorColors {
		s.color = widgets.ChooseOperatorColor(n)
	}
	if isForward {
		s.weightRows = b.buildWeightRows(n)
	}
	return s
}

// summarizeAttributes formats the few attributes that distinguish layers of one operator, as in "max 3×3 /2".
func summarizeAttributes(attrs graph.Attrs) string {
	formatDims := func(key string) string {
		return strings.Join(strings.FieldsFunc(attrs[key], func(r rune) bool { return r < '0' || r > '9' }), "×")
	}
	fields := []string{attrs["act_type"], attrs["pool_type"], roundNumber(attrs["scalar"]), roundNumber(attrs["p"]), attrs["num_hidden"]}
	if global := strings.ToLower(attrs["global_pool"]); global == "true" || global == "1" {
		fields = append(fields, "global")
	} else {
		fields = append(fields, formatDims("kernel"))
		if strides := slices.Compact(strings.Split(formatDims("stride"), "×")); len(strides) > 1 || strides[0] != "" && strides[0] != "1" {
			fields = append(fields, "/"+strings.Join(strides, "×"))
		}
	}
	return strings.Join(strings.Fields(strings.Join(fields, " ")), " ")
}

func roundNumber(text string) string {
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		return strconv.FormatFloat(x, 'g', 4, 64)
	}
	return text
}

func (b cardBuilder) buildWeightRows(n *graph.Node) []weightRow {
	sc, w := b.scene, b.scene.source.Network
	var rows []weightRow
	mergedCount := 0
	for i, name := range n.InputNames() {
		v := n.Inputs[i]
		weight := v.Node
		if weight.IsVariable() {
			weight = weight.Root() // a fused node's subgraph holds a copy of the variable
		}
		if !sc.outline.Weights[weight.ID] {
			continue
		}
		row := weightRow{w.Key(weight), format.Shorten(name, maxLabelRunes), format.BriefSpec(model.LookupSpec(sc.specs, v)), i}
		if w.Plan.ComputesGradients() && weight.IsFrozen() && !n.Mutates(i) && w.Plan.Options.Grads[weight.Name] == graph.Null {
			row.spec += " frozen"
		}
		// Rows with equal specs merge, such as the four vectors of a normalization layer.
		if last := len(rows) - 1; last >= 0 && rows[last].spec == row.spec && !sc.source.OnCanvas {
			if mergedCount++; mergedCount == 1 {
				rows[last].label += ", " + row.label
			} else {
				rows[last].label = fmt.Sprintf("%s +%d", strings.Split(rows[last].label, " +")[0], mergedCount-1)
			}
		} else if mergedCount = 0; len(rows) < maxWeightRows {
			rows = append(rows, row)
		}
	}
	return rows
}

func (b cardBuilder) formatCaption(it *Item) string {
	values, specs := it.outgoing, b.scene.specs
	if len(values) == 0 && it.node != nil {
		values = sliceutil.Take(it.node.Visible(), 1)
	}
	if len(values) == 0 {
		return ""
	}
	firstSpec, formatSpec := model.LookupSpec(specs, values[0]), format.BriefSpec
	if b.showEdgeDetails {
		formatSpec = format.FullSpec
	}
	switch {
	case slices.ContainsFunc(values, func(v graph.Value) bool { return !model.LookupSpec(specs, v).Equal(firstSpec) }):
		return diag.FormatCount(len(values), "value")
	case len(values) > 1:
		return fmt.Sprintf("%d of %s", len(values), formatSpec(firstSpec))
	}
	return formatSpec(firstSpec)
}
