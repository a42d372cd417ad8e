package graph

// InitKey is the annotation that holds a variable's initializer: a name, or JSON such as ["constant", {"value": 1}].
const InitKey = "__init__"

// Initializers returns the initializer of each variable that has one: its InitKey annotation, or else the default
// of the first operator that has one for it.
func (g *Graph) Initializers() map[*Node]string {
	initializers := map[*Node]string{}
	for _, n := range g.Nodes {
		if text := n.Attrs[InitKey]; n.IsVariable() && text != "" {
			initializers[n] = text
		}
		for i, input := range n.Inputs {
			if text := n.Op.Initializers[i]; text != "" && input.Node.IsVariable() && initializers[input.Node] == "" {
				initializers[input.Node] = text
			}
		}
	}
	return initializers
}
