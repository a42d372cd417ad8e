package graph

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// FrozenKey is the annotation of a variable that gets no gradient unless one is requested by name.
const FrozenKey = "__frozen__"

// Role says how a variable gets its value, and whether training updates it.
type Role uint8

// The roles.
const (
	RoleParameter Role = iota // updated by training
	RoleFrozen                // stored with the parameters, but not updated
	RoleInput                 // supplied at each step
	RoleLabel                 // supplied at each training step
	RoleAuxiliary             // updated by an operator
)

func (r Role) String() string {
	return [...]string{"parameter", "frozen", "input", "label", "auxiliary"}[r]
}

// IsData reports whether the caller supplies the variable at each step.
func (r Role) IsData() bool { return r == RoleInput || r == RoleLabel }

// RoleHints is what the caller knows of a graph's variables. Names that are not variables are ignored.
type RoleHints struct {
	// Inputs names the variables for which the user gave a shape or data.
	Inputs []string
	// Weights names the variables that a weights file holds.
	Weights []string
}

var (
	inputName  = regexp.MustCompile(`^data\d*$`)
	weightName = regexp.MustCompile(`(weight|bias|gamma|beta)$`)
	// weightKeys are the annotations that only make sense on a weight.
	weightKeys = []string{WeightKey, FrozenKey, "__init__", "__lr_mult__", "__wd_mult__"}
)

// Roles returns the role of each variable, by name. An input is a variable that the hints name, that its file declares
// as one, or that is called data, data0 and so on. If none is named or declared, a variable that is an output or
// an operator's first operand is also an input, unless the hints, its name or its annotations show it to be a weight.
func (g *Graph) Roles(hints RoleHints) map[string]Role {
	roles, variables := map[string]Role{}, g.Variables()
	named, stored := newNameSet(hints.Inputs), newNameSet(hints.Weights)
	for _, n := range g.Labels() {
		roles[n.Name] = RoleLabel
	}
	for _, n := range g.AuxiliaryStates() {
		roles[n.Name] = RoleAuxiliary
	}
	variables = slices.DeleteFunc(variables, func(n *Node) bool { return roles[n.Name] != RoleParameter })
	isExplicitInput := func(n *Node) bool { return named[n.Name] || n.Attrs[InputKey] != "" }
	var likelyInputs map[*Node]bool
	if !slices.ContainsFunc(variables, isExplicitInput) {
		likelyInputs = g.findLikelyInputs()
	}
	for _, n := range variables {
		switch {
		case isExplicitInput(n):
			roles[n.Name] = RoleInput
		case n.IsFrozen():
			roles[n.Name] = RoleFrozen
		case inputName.MatchString(n.Name) && n.Attrs[WeightKey] == "", likelyInputs[n] && !stored[n.Name]:
			roles[n.Name] = RoleInput
		default:
			roles[n.Name] = RoleParameter
		}
	}
	return roles
}

// findLikelyInputs returns the variables that the graph's structure and their names suggest to be inputs.
func (g *Graph) findLikelyInputs() map[*Node]bool {
	likely := map[*Node]bool{}
	for _, v := range g.Outputs {
		likely[v.Node] = true
	}
	for _, n := range g.Nodes {
		if len(n.Inputs) > 0 {
			likely[n.Inputs[0].Node] = true
		} else if strings.HasPrefix(n.Name, "data") {
			likely[n] = true
		}
	}
	maps.DeleteFunc(likely, func(n *Node, _ bool) bool {
		return !n.IsVariable() || weightName.MatchString(n.Name) ||
			slices.ContainsFunc(weightKeys, func(key string) bool { return n.Attrs[key] != "" })
	})
	return likely
}

func newNameSet(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// Inputs returns the variables whose role is RoleInput, in graph order.
func (g *Graph) Inputs(hints RoleHints) []*Node {
	roles := g.Roles(hints)
	return slices.DeleteFunc(g.Variables(), func(n *Node) bool { return roles[n.Name] != RoleInput })
}

// IsFrozen reports whether a variable has FrozenKey set.
func (n *Node) IsFrozen() bool {
	return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(n.Attrs[FrozenKey]))
}

// IsFrozenWeight reports whether a variable is frozen at a value that came with its model, which no initializer can replace.
func (n *Node) IsFrozenWeight() bool { return n.IsFrozen() && n.Attrs[WeightKey] != "" }

// WithFrozen returns a new variable that differs from n only in whether it is frozen.
func (n *Node) WithFrozen(frozen bool) *Node {
	variable := NewVariable(Draft{Name: n.Name, Attrs: Attrs{}, Location: n.Location, Provenance: n.Provenance})
	variable.Contents, variable.ContentsErr = n.Contents, n.ContentsErr
	maps.Copy(variable.Attrs, n.Attrs)
	if delete(variable.Attrs, FrozenKey); frozen {
		variable.Attrs[FrozenKey] = "1"
	}
	return variable
}
