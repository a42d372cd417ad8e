package viz

import (
	"slices"
	"strconv"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/output"
)

func (ns *namespace) printSummary(s *sym.Symbol, shapes map[string]base.Dims, _ base.Ignored[int], _ base.Ignored[[]float64]) error {
	p, err := s.Infer(shapes, nil)
	if err != nil {
		return err
	}
	t, total := output.Table{Columns: []string{"layer", "operator", "output", "parameters", "reads"}}, 0
	counted := map[*graph.Node]bool{}
	for _, n := range slices.Concat(s.Graph().Labels(), s.Graph().AuxiliaryStates()) {
		counted[n] = true
	}
	for _, n := range s.Graph().Nodes {
		var inputNames []string
		parameters := 0
		for _, v := range n.Inputs {
			if _, isInput := shapes[v.Name()]; !v.Node.IsVariable() || isInput {
				inputNames = append(inputNames, v.Node.Name)
			} else if !counted[v.Node] {
				counted[v.Node], parameters = true, parameters+max(0, p.Specs.Of(v).Shape.Size())
			}
		}
		if total += parameters; !n.IsVariable() {
			t.Rows = append(t.Rows, []string{
				n.Name, n.OpName(), p.Specs.Of(n.Out(0)).Shape.String(), strconv.Itoa(parameters), diag.FormatList(inputNames),
			})
		}
	}
	t.Rows = append(t.Rows, []string{"total", "", "", strconv.Itoa(total), ""})
	return ns.env.Emit(t)
}
