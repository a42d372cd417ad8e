package executor

import "slices"

// SegmentDependencies returns the earlier segments that each segment of the plan waits for: the last writer of each
// variable that it accesses, and the subsequent readers of each variable that it writes.
func (e *Executor) SegmentDependencies() [][]int {
	operations := slices.Concat(e.forward.operations, e.backward.operations)
	dependencies := make([][]int, len(operations))
	writer, readers := map[*variable][]int{}, map[*variable][]int{}
	for i, o := range operations {
		for _, a := range o.accesses {
			if dependencies[i] = append(dependencies[i], writer[a.variable]...); a.writes {
				dependencies[i] = append(dependencies[i], readers[a.variable]...)
				writer[a.variable], readers[a.variable] = []int{i}, nil
			} else {
				readers[a.variable] = append(readers[a.variable], i)
			}
		}
		slices.Sort(dependencies[i])
		dependencies[i] = slices.Compact(dependencies[i])
	}
	return dependencies
}
