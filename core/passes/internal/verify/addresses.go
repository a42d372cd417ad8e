package verify

import (
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// BufferUse is the steps [From, To) during which a buffer is in use.
type BufferUse struct {
	Buffer   *plan.Buffer
	From, To int
}

// CollectBufferUses derives each buffer's interval from the steps alone, ignoring LiveRange.First and Last. It fails
// if a buffer is misaligned or too small for a value.
func CollectBufferUses(p *plan.Plan) ([]BufferUse, error) {
	var uses []BufferUse
	indices := map[*plan.Buffer]int{}
	addUse := func(buffer *plan.Buffer, bytes, from, to int) error {
		if bytes > buffer.Bytes || buffer.Offset%ndarray.Alignment != 0 {
			return fmt.Errorf("buffer %d (%d bytes at offset %d) is misaligned or cannot hold %d bytes", buffer.ID,
				buffer.Bytes, buffer.Offset, bytes)
		}
		if i, found := indices[buffer]; found {
			uses[i].From, uses[i].To = min(uses[i].From, from), max(uses[i].To, to)
		} else {
			indices[buffer], uses = len(uses), append(uses, BufferUse{buffer, from, to})
		}
		return nil
	}
	for _, step := range p.Steps {
		loop := step.MicroBatchLoop
		for i := range len(step.In) + len(step.Out) {
			v := step.Operand(i)
			if v.Allocation != plan.InArena || i < len(step.In) && step.Node.UsesOnlySpec(i) {
				continue
			}
			bytes, from, to := v.Spec.Bytes(), step.Index, step.Index+1
			switch {
			case v.LiveRange.PerMicroBatch &&
				(step.BatchSplit == nil || loop != v.LiveRange.Values[0].Producer.MicroBatchLoop || v.OutputUseCount > 0):
				return nil, fmt.Errorf("%v uses all of %s, but only one micro-batch is stored", step.Node, v.Name())
			case v.LiveRange.PerMicroBatch:
				bytes /= loop.Iterations
			case loop != nil:
				from, to = loop.From, loop.To
			}
			if v.OutputUseCount > 0 {
				to = len(p.Steps) + 1
			}
			if err := addUse(v.LiveRange.Buffer, bytes, from, to); err != nil {
				return nil, err
			}
		}
		if bytes := step.TempBytes(); bytes > 0 {
			if err := addUse(step.Temp, bytes, step.Index, step.Index+1); err != nil {
				return nil, err
			}
		}
	}
	return uses, nil
}

// kernel is the part of a compiled operator that declares how it writes its outputs.
type kernel interface {
	WritesTemporary(output int) bool
	RunsInPlace(output int) bool
}

// CheckOperandOverlap fails if a kernel writes to addresses that it reads without having declared that safe. It uses
// only the final addresses and the compiled operators.
func CheckOperandOverlap(p *plan.Plan) error {
	for _, step := range p.Steps {
		if step.Compiled == nil {
			continue
		}
		err := checkKernelOverlap(step, step.Compiled)
		if err == nil && step.CompiledAddTo != nil {
			err = checkKernelOverlap(step, step.CompiledAddTo)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkKernelOverlap(step *plan.Step, k kernel) error {
	for _, out := range step.Out {
		if out.Request == graph.Null || k.WritesTemporary(out.Index) {
			continue
		}
		for i, in := range step.In {
			if !step.Node.UsesOnlySpec(i) && haveOverlappingAddresses(in, out) && (!k.RunsInPlace(out.Index) || !hasAlias(step, i, out)) {
				return fmt.Errorf("output %s (request %v) overlaps input %s, which the kernel of %v has not declared safe",
					out.Name(), out.Request, in.Name(), step.Node)
			}
		}
	}
	return nil
}

func haveOverlappingAddresses(a, b *plan.Value) bool {
	if a.Allocation != plan.InArena || b.Allocation != plan.InArena || a.Spec.Bytes() == 0 || b.Spec.Bytes() == 0 {
		return false
	}
	x, y := a.LiveRange.Buffer, b.LiveRange.Buffer
	return x.Offset < y.Offset+y.Bytes && y.Offset < x.Offset+x.Bytes
}

// hasAlias reports whether an alias of out covers the input. An identity changes no byte, so it covers every input.
func hasAlias(step *plan.Step, inputIndex int, out *plan.Value) bool {
	return slices.ContainsFunc(step.Node.Aliases(), func(alias graph.Alias) bool {
		if alias.Out != out.Index || alias.In >= len(step.In) {
			return false
		}
		in := step.In[alias.In]
		return haveOverlappingAddresses(in, out) && in.LiveRange.Buffer.Offset == out.LiveRange.Buffer.Offset &&
			(alias.In == inputIndex || alias.Identity && in.Spec.DType == out.Spec.DType)
	})
}
