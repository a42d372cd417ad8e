package model

import (
	"fmt"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/plan"
)

// IsUnknown reports whether the registry lacks the operator of n.
func IsUnknown(n *graph.Node) bool { return n.Op != nil && n.Op.IsUnknown() }

// IsConversion reports whether n is a layout conversion.
func IsConversion(n *graph.Node) bool {
	return n.OpName() == ops.ToChannelsLastName || n.OpName() == ops.ToChannelsFirstName
}

// IsFused reports whether n is a forward node that the fusion pass created.
func IsFused(n *graph.Node) bool {
	return n.Origin != nil && len(n.Subgraphs) == 1 && n.Forward() == nil
}

// ListMembers returns the operators in n if it is fused, and otherwise n alone.
func ListMembers(n *graph.Node) []*graph.Node {
	if !IsFused(n) {
		return []*graph.Node{n}
	}
	var members []*graph.Node
	for _, member := range n.Subgraphs[0].Nodes {
		if !member.IsVariable() {
			members = append(members, ListMembers(member)...)
		}
	}
	return members
}

// FormatOperatorName returns the name of n's operator, or "variable".
func FormatOperatorName(n *graph.Node) string {
	if n.IsVariable() {
		return "variable"
	}
	return n.Op.Name
}

// FormatTitle names a gradient node by its forward operator, and a fused node by its members.
func FormatTitle(n *graph.Node) string {
	if forward := n.Forward(); forward != nil {
		return "∇ " + FormatTitle(forward)
	}
	if IsConversion(n) {
		return "layout conversion"
	}
	if !IsFused(n) {
		return FormatOperatorName(n)
	}
	var names []string
	counts := map[string]int{}
	for _, member := range ListMembers(n) {
		if counts[member.Op.Name]++; counts[member.Op.Name] == 1 {
			names = append(names, member.Op.Name)
		}
	}
	for i, name := range names {
		if counts[name] > 1 {
			names[i] = fmt.Sprintf("%d %s", counts[name], name)
		}
	}
	return strings.Join(names, " + ")
}

// FormatRecomputationTitle names a recomputation by the original operator, since n may run a cheaper variant.
func FormatRecomputationTitle(n *graph.Node) string {
	if IsFused(n) || IsConversion(n) || n.Root().IsVariable() {
		return FormatTitle(n)
	}
	return FormatTitle(n.Root())
}

// FormatStepTitle is FormatTitle for a step, with a suffix for a recomputation.
func FormatStepTitle(step *plan.Step) string {
	if step.IsRecomputation {
		return FormatRecomputationTitle(step.Node) + ", recomputed"
	}
	return FormatTitle(step.Node)
}
