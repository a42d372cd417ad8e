package passes

import (
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/plan"
)

// ListConversions returns the layout and dtype conversions of p, in step order.
func ListConversions(p *plan.Plan) (conversions []plan.Conversion) {
	for _, step := range p.Steps {
		if step.Compiled == nil {
			continue
		}
		if op := step.Node.OpName(); op == ops.ToChannelsLastName || op == ops.ToChannelsFirstName {
			from, to := step.In[0], step.Out[0].Spec
			conversions = append(conversions, plan.Conversion{
				Node: step.Node, Value: from.Name(), From: from.Spec.Layout.String(), To: to.Layout.String(), Bytes: to.Bytes(),
			})
			continue
		}
		for _, c := range step.Compiled.Conversions {
			describeSpec := func(spec ndarray.Spec) string {
				if c.Cause == dispatch.ForLayout {
					return spec.Layout.String()
				}
				return spec.DType.String()
			}
			from, to, operands := c.Outer, c.Inner, step.In
			if c.Output {
				from, to, operands = to, from, step.Out
			}
			if c.Cause == dispatch.ForLayout || c.Cause == dispatch.ForDType {
				conversions = append(conversions, plan.Conversion{
					Node: step.Node, Value: operands[c.Index].Name(), From: describeSpec(from), To: describeSpec(to), Bytes: c.Inner.Bytes(),
				})
			}
		}
	}
	return conversions
}
