package reference

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

// loopCursor iterates over the three outer loops. An iterator function would make the kernel's arguments escape to the
// heap wherever it is not inlined.
type loopCursor struct {
	counters [3]int
	i, j     int
	valid    bool
}

func newLoopCursor(loops *[4]abi.Loop) loopCursor {
	return loopCursor{valid: loops[0].N > 0 && loops[1].N > 0 && loops[2].N > 0}
}

func (c *loopCursor) advance(loops *[4]abi.Loop) {
	for d := len(c.counters) - 1; d >= 0; d-- {
		l := &loops[d]
		if c.counters[d]++; c.counters[d] < l.N {
			c.i, c.j = c.i+l.A, c.j+l.B
			return
		}
		c.counters[d], c.i, c.j = 0, c.i-(l.N-1)*l.A, c.j-(l.N-1)*l.B
	}
	c.valid = false
}
