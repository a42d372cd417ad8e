// Package placer assigns arena offsets to buffers with known live ranges, so that simultaneously live buffers never
// overlap. Every function is pure and deterministic. Offsets are sums of sizes, so aligned sizes give aligned offsets.
// Sizes must not be negative, and their sum must be less than MaxTotalSize.
package placer

import (
	"cmp"
	"context"
	"slices"
)

// MaxTotalSize bounds the sum of all sizes, which prevents overflow.
const MaxTotalSize = 1 << 60

// Buffer is live over [Lower, Upper). A buffer with no size or an empty range gets offset 0.
type Buffer struct {
	Lower, Upper int
	Size         int64
}

func (b Buffer) isEmpty() bool { return b.Size <= 0 || b.Upper <= b.Lower }

// Placement holds an offset for each buffer, and the size of the arena that they need.
type Placement struct {
	Offsets []int64
	Size    int64
}

// ComputeLowerBound returns the peak of live bytes. No placement is smaller, and some problems cannot reach it.
func ComputeLowerBound(buffers []Buffer) int64 {
	return newProblem(buffers).lowerBound
}

// span is the sections [from, to).
type span struct{ from, to int32 }

func (s span) length() int          { return int(s.to - s.from) }
func (s span) overlaps(t span) bool { return s.from < t.to && t.from < s.to }
func (s span) hull(t span) span     { return span{min(s.from, t.from), max(s.to, t.to)} }

// item is a non-empty buffer.
type item struct {
	span
	size        int64
	bufferIndex int
}

// problem compresses time into sections: the maximal sets of simultaneously live buffers.
type problem struct {
	items       []item  // by first section, then by last
	load        []int64 // the live bytes in each section
	firstItem   []int32 // by section: the first item that starts there or later
	lowerBound  int64
	bufferCount int
}

func newProblem(buffers []Buffer) *problem {
	p := &problem{bufferCount: len(buffers), items: make([]item, 0, len(buffers))}
	type event struct{ time, item int }
	starts, ends := make([]event, 0, len(buffers)), make([]event, 0, len(buffers))
	for i, b := range buffers {
		if !b.isEmpty() {
			starts, ends = append(starts, event{b.Lower, len(p.items)}), append(ends, event{b.Upper, len(p.items)})
			p.items = append(p.items, item{size: b.Size, bufferIndex: i})
		}
	}
	compareTimes := func(a, b event) int { return cmp.Compare(a.time, b.time) }
	slices.SortFunc(starts, compareTimes)
	slices.SortFunc(ends, compareTimes)
	var liveBytes int64
	for _, end := range ends {
		pendingCount := len(starts)
		for ; len(starts) > 0 && starts[0].time < end.time; starts = starts[1:] {
			p.items[starts[0].item].from = int32(len(p.load))
			liveBytes += p.items[starts[0].item].size
		}
		if len(starts) < pendingCount {
			p.load, p.lowerBound = append(p.load, liveBytes), max(p.lowerBound, liveBytes)
		}
		p.items[end.item].to = int32(len(p.load))
		liveBytes -= p.items[end.item].size
	}
	slices.SortFunc(p.items, func(a, b item) int {
		return cmp.Or(int(a.from-b.from), int(a.to-b.to), a.bufferIndex-b.bufferIndex)
	})
	p.firstItem = make([]int32, len(p.load)+1)
	for i, it := range p.items { // some item starts in every section
		p.firstItem[it.from+1] = int32(i + 1)
	}
	return p
}

// layout is a placement of a problem's items.
type layout struct {
	offsets []int64
	size    int64
}

func (p *problem) newPlacement(l layout) Placement {
	offsets := make([]int64, p.bufferCount)
	for i, it := range p.items {
		offsets[it.bufferIndex] = l.offsets[i]
	}
	return Placement{offsets, l.size}
}

// workBudget counts work in steps of a few nanoseconds instead of time, so that results do not depend on the machine.
type workBudget struct {
	remaining int64
	// ctx, if set, is polled with Err, which is where the WebAssembly build yields to its host.
	ctx        context.Context
	pollCount  int
	isCanceled bool
}

func (b *workBudget) consume(steps int) { b.remaining -= int64(steps) }

func (b *workBudget) isExhausted() bool {
	if b.ctx != nil && b.pollCount%64 == 0 {
		b.isCanceled = b.ctx.Err() != nil
	}
	b.pollCount++
	return b.isCanceled || b.remaining <= 0
}
