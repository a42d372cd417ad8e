package plan

import (
	"fmt"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// String lists the operators in step order with the allocation of each output, and then the memory totals.
func (p *Plan) String() string {
	var text strings.Builder
	for _, step := range p.Steps {
		if step.Index == p.ForwardSteps {
			text.WriteString("backward:\n")
		}
		if step.Node.IsVariable() {
			continue
		}
		inputNames := strings.Join(sliceutil.Map(step.In, (*Value).Name), ", ")
		fmt.Fprintf(&text, "%s = %s(%s)%s\n", step.Node.Name, step.Node.Op.Name, inputNames, step.formatTags())
		for _, v := range step.Out {
			fmt.Fprintf(&text, "    %s: %v, %v, %s\n", v.Name(), v.Spec, v.Request, v.DescribeAllocation())
		}
	}
	fmt.Fprintf(&text, "intermediate: %s (%d MiB) in %s\nworkspace: %s\n", diag.Bytes(p.Bytes.Intermediate),
		p.Bytes.Intermediate>>20, diag.FormatCount(len(p.Buffers), "buffer"), diag.Bytes(p.Bytes.Workspace))
	return text.String()
}

func (s *Step) formatTags() string {
	var tags []string
	if s.Skipped {
		tags = append(tags, "skipped")
	}
	if s.Hoisted {
		tags = append(tags, "hoisted")
	}
	if s.BatchSplit != nil {
		tags = append(tags, diag.FormatCount(s.MicroBatchLoop.Iterations, "slice"))
	}
	if s.Dispatch != graph.DenseDispatch {
		tags = append(tags, s.Dispatch.String())
	}
	for _, resource := range s.Resources {
		tags = append(tags, resource.String())
	}
	if len(tags) == 0 {
		return ""
	}
	return " [" + strings.Join(tags, ", ") + "]"
}

// DescribeAllocation returns a short description of the memory that holds v.
func (v *Value) DescribeAllocation() string {
	switch v.Allocation {
	case InArena:
		if v.LiveRange.PerMicroBatch {
			return fmt.Sprintf("buffer %d, 1/%d at a time", v.LiveRange.Buffer.ID, v.Producer.MicroBatchLoop.Iterations)
		}
		return fmt.Sprint("buffer ", v.LiveRange.Buffer.ID)
	case InVariable:
		return "the caller's array"
	case InGradient:
		return "the caller's gradient array"
	case Persistent:
		return "kept between steps"
	case Aliased:
		return "a view of " + v.Producer.In[0].Name()
	case Dynamic:
		return "sized at run time"
	}
	return "not kept"
}
