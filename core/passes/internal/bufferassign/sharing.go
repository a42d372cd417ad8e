package bufferassign

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/intmath"
)

// AssignBuffers gives each live range a buffer. Live ranges share buffers only with the Pools planner.
func (a *Assigner) AssignBuffers(log *report.Recorder) {
	p := a.plan
	if p.Settings.PlacesByOffset() {
		for _, liveRange := range a.liveRanges {
			liveRange.Buffer = &plan.Buffer{LiveRanges: []*plan.LiveRange{liveRange}}
			p.Buffers = append(p.Buffers, liveRange.Buffer)
		}
		log.SetSummary("deferred to placement, where values with disjoint live ranges may share addresses")
		return
	}
	pool := &bufferPool{settings: &p.Settings, log: log, sizes: map[*plan.Buffer]int{}}
	pendingReads := make(map[*plan.LiveRange]int, len(a.liveRanges))
	for _, liveRange := range a.liveRanges {
		for _, v := range liveRange.Values {
			pendingReads[liveRange] += v.UseCount()
		}
	}
	for _, step := range p.Steps {
		pool.allocateOutputs(step)
		for i, v := range step.In {
			if v.LiveRange != nil && !step.Node.UsesOnlySpec(i) {
				if pendingReads[v.LiveRange]--; pendingReads[v.LiveRange] == 0 {
					pool.releaseBuffer(v.LiveRange.Buffer)
				}
			}
		}
		for _, v := range step.Out {
			if v.LiveRange != nil && v.UseCount() == 0 {
				pool.releaseBuffer(v.LiveRange.Buffer)
			}
		}
	}
	p.Buffers = pool.buffers
	log.SetSummary("%s share %s", diag.FormatCount(len(a.liveRanges), "value"), diag.FormatCount(len(p.Buffers), "buffer"))
}

// bufferPool allocates buffers in step order, by MXNet's rule. If the pass is disabled, it never reuses one.
type bufferPool struct {
	settings *plan.Settings
	log      *report.Recorder
	buffers  []*plan.Buffer
	sizes    map[*plan.Buffer]int
	freeList []freeBuffer // sorted by size, then by release order
}

type freeBuffer struct {
	buffer *plan.Buffer
	size   int
}

// getMatchSize returns the size by which v is matched to a buffer.
func (p *bufferPool) getMatchSize(v *plan.Value) int {
	if p.settings.PoolAsFloat32 {
		return 4 * v.Spec.Shape.Size()
	}
	return v.Spec.Bytes()
}

func (p *bufferPool) allocateOutputs(step *plan.Step) {
	unallocated := slices.DeleteFunc(slices.Clone(step.Out), func(v *plan.Value) bool {
		return v.LiveRange == nil || v.LiveRange.Buffer != nil
	})
	slices.SortFunc(unallocated, func(a, b *plan.Value) int {
		return cmp.Or(cmp.Compare(p.getMatchSize(b), p.getMatchSize(a)), cmp.Compare(b.Index, a.Index))
	})
	for _, v := range unallocated {
		p.allocateValue(v)
	}
}

func (p *bufferPool) allocateValue(v *plan.Value) {
	size, liveRange := p.getMatchSize(v), v.LiveRange
	if i, found := p.findFreeBuffer(size); found {
		buffer := p.freeList[i].buffer
		previous := getLastValue(buffer.LiveRanges[len(buffer.LiveRanges)-1])
		liveRange.Buffer, liveRange.Reason = buffer, "reuses the buffer of "+previous.Name()+", which is no longer live"
		if p.freeList[i].size < size {
			liveRange.Reason += ", and enlarges it"
		}
		p.freeList = slices.Delete(p.freeList, i, i+1)
		p.log.RecordApplied(v.Node, "%s %s", v.Name(), liveRange.Reason)
	} else {
		liveRange.Buffer, liveRange.Reason = &plan.Buffer{}, "gets a new buffer: "+p.explainMiss()
		if p.buffers = append(p.buffers, liveRange.Buffer); p.log.Ran {
			p.log.RecordRejected(v.Node, "%s %s", v.Name(), liveRange.Reason)
		}
	}
	liveRange.Buffer.LiveRanges = append(liveRange.Buffer.LiveRanges, liveRange)
	p.sizes[liveRange.Buffer] = max(p.sizes[liveRange.Buffer], size)
}

func (p *bufferPool) explainMiss() string {
	switch {
	case !p.log.Ran:
		return "sharing is off"
	case len(p.freeList) == 0:
		return "every buffer is still live"
	}
	return fmt.Sprintf("no free buffer is within a factor of %d of its size", p.settings.MatchRange)
}

// findFreeBuffer returns the index of the smallest free buffer that is large enough, or else of the largest one that
// is too small. Either must be within a factor of MatchRange of size.
func (p *bufferPool) findFreeBuffer(size int) (int, bool) {
	matchRange := p.settings.MatchRange
	i := sort.Search(len(p.freeList), func(i int) bool { return p.freeList[i].size >= size })
	if i < len(p.freeList) && intmath.CeilDiv(p.freeList[i].size, matchRange) <= size {
		return i, true
	}
	return i - 1, i > 0 && p.freeList[i-1].size >= size/matchRange
}

func (p *bufferPool) releaseBuffer(buffer *plan.Buffer) {
	if p.log.Ran {
		size := p.sizes[buffer]
		i := sort.Search(len(p.freeList), func(i int) bool { return p.freeList[i].size > size })
		p.freeList = slices.Insert(p.freeList, i, freeBuffer{buffer, size})
	}
}
