package model

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/plan"
)

// Timeline is the arena's contents over time. It has one column for each step that runs, except for hoisted steps
// whose live bytes are below the peak.
type Timeline struct {
	// Steps and LiveBytes are indexed by column.
	Steps     []*plan.Step
	LiveBytes []int
	// Columns maps a plan step's index to its column, or to that of the next step that has one. It ends with len(Steps).
	Columns    []int
	PeakColumn int
	Blocks     []Block
}

// BlockKind classifies the contents of a Block.
type BlockKind uint8

// The block kinds, in legend order.
const (
	ActivationBlock BlockKind = iota
	GradientBlock
	RecomputedBlock
	WorkspaceBlock
)

// Block is an address range that holds one value, or a step's temp space, in the columns [From, To).
type Block struct {
	Step          *plan.Step
	Value         *plan.Value // nil for temp space
	Kind          BlockKind
	From, To      int
	Offset, Bytes int
	IsInPlace     bool
}

func newTimeline(p *plan.Plan) *Timeline {
	t, liveBytes := &Timeline{}, p.LiveBytes()
	peakBytes := slices.Max(liveBytes)
	for i, step := range p.Steps {
		if t.Columns = append(t.Columns, len(t.Steps)); !step.Runs() || step.Hoisted && liveBytes[i] < peakBytes {
			continue
		}
		column := len(t.Steps)
		t.Steps, t.LiveBytes = append(t.Steps, step), append(t.LiveBytes, liveBytes[i])
		if liveBytes[i] > t.LiveBytes[t.PeakColumn] {
			t.PeakColumn = column
		}
		if tempBytes := step.TempBytes(); tempBytes > 0 {
			t.Blocks = append(t.Blocks, Block{
				Step: step, Kind: WorkspaceBlock, From: column, To: column + 1, Offset: step.Temp.Offset, Bytes: tempBytes,
			})
		}
	}
	t.Columns = append(t.Columns, len(t.Steps))
	for _, buffer := range p.Buffers {
		for _, r := range buffer.LiveRanges {
			t.addLiveRange(p, r)
		}
	}
	return t
}

// addLiveRange adds one block for each value of r, which ends where the next value overwrites it.
func (t *Timeline) addLiveRange(p *plan.Plan, r *plan.LiveRange) {
	values := slices.SortedStableFunc(slices.Values(r.Values), func(a, b *plan.Value) int {
		return cmp.Compare(a.Producer.Index, b.Producer.Index)
	})
	for i, v := range values {
		b := Block{
			Step: v.Producer, Value: v, Kind: ActivationBlock, From: t.Columns[v.Producer.Index],
			To: t.Columns[min(r.Last+1, len(p.Steps))], Offset: r.Buffer.Offset, Bytes: r.Bytes, IsInPlace: i > 0,
		}
		if i+1 < len(values) {
			b.To = t.Columns[values[i+1].Producer.Index]
		}
		if v.Producer.IsRecomputation {
			b.Kind = RecomputedBlock
		} else if v.Producer.Index >= p.ForwardSteps {
			b.Kind = GradientBlock
		}
		if b.To > b.From && b.Bytes > 0 {
			t.Blocks = append(t.Blocks, b)
		}
	}
}

// FindLiveBlocks returns the blocks that are live in a column, the largest first.
func (t *Timeline) FindLiveBlocks(column int) []Block {
	var blocks []Block
	for _, b := range t.Blocks {
		if b.From <= column && column < b.To {
			blocks = append(blocks, b)
		}
	}
	slices.SortStableFunc(blocks, func(a, b Block) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return blocks
}
