package ir

import (
	"cmp"
	"fmt"
	"slices"
)

// liveRange spans from a variable's definition to its last use, whose result may reuse its register.
type liveRange struct {
	id, start, end int
	weight         int // the use count, multiplied by 8 for each enclosing loop
}

func (l liveRange) overlaps(other liveRange) bool { return l.start < other.end && other.start < l.end }

func (f Func) computeLiveRanges(classes []Class) []liveRange {
	ranges := make([]liveRange, len(f.Classes))
	var openLoops []int
	for i, in := range f.Code {
		for _, v := range []Value{in.Dst, in.X, in.Y, in.Z, Value(in.Addr.Base), Value(in.Addr.Index)} {
			l := &ranges[v.Var]
			if l.id != v.Var {
				l.id, l.start = v.Var, i
			}
			l.end = max(l.end, i)
			if v == in.Dst {
				l.end = i + 1
			}
			l.weight += 1 << (3 * len(openLoops))
		}
		if in.Op == OpLoop {
			openLoops = append(openLoops, i)
		}
		if in.Op == OpRepeat { // a variable that is live into a loop stays live until the loop's end
			loopStart := openLoops[len(openLoops)-1]
			openLoops = openLoops[:len(openLoops)-1]
			for v := range ranges {
				if ranges[v].start < loopStart && ranges[v].end > loopStart {
					ranges[v].end = i + 1
				}
			}
		}
	}
	return slices.DeleteFunc(ranges, func(l liveRange) bool {
		return l.id == 0 || !slices.Contains(classes, f.Classes[l.id])
	})
}

// assignSlots greedily gives each variable the lowest slot that is free over its live range, and returns the slot
// count.
func assignSlots(liveRanges []liveRange, slots []int) int {
	var slotRanges [][]liveRange
	for _, l := range liveRanges {
		slot := slices.IndexFunc(slotRanges, func(others []liveRange) bool {
			return !slices.ContainsFunc(others, l.overlaps)
		})
		if slot < 0 {
			slot, slotRanges = len(slotRanges), append(slotRanges, nil)
		}
		slotRanges[slot], slots[l.id] = append(slotRanges[slot], l), slot
	}
	return len(slotRanges)
}

// AllocateRegisters sets slots[v] to a register index below available, for each variable v of the given classes. It
// never spills, and returns an error instead.
func (f Func) AllocateRegisters(slots []int, available int, classes ...Class) error {
	if needed := assignSlots(f.computeLiveRanges(classes), slots); needed > available {
		return fmt.Errorf("kernel %s needs %d registers of classes %v, but the target has %d", f.Name, needed, classes, available)
	}
	return nil
}

// AllocateInts assigns slots to the integer variables, and returns the slot count. The most frequently used variables
// get the lowest slots, which a back end maps to registers; it spills the rest to the stack.
func (f Func) AllocateInts(slots []int) int {
	liveRanges := f.computeLiveRanges([]Class{ClassInt})
	slices.SortStableFunc(liveRanges, func(x, y liveRange) int { return cmp.Compare(y.weight, x.weight) })
	return assignSlots(liveRanges, slots)
}
