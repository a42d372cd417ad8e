package remat

import (
	"cmp"
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/passes/internal/microbatch"
	"github.com/glassnet/glassnet/core/passes/internal/schedule"
)

const (
	// maxRecomputeSteps bounds the steps of one eviction, which keeps the search near linear.
	maxRecomputeSteps = 48
	// negligibleRatio: an input this many times smaller than the evicted value is kept live instead of recomputed.
	negligibleRatio = 16
)

// eviction frees value, and recomputes it immediately before consumer.
type eviction struct {
	value    *schedule.Value
	consumer *schedule.Step
	// templates lists the steps to copy, in order. sources maps each original that they read to an existing copy.
	templates []*schedule.Step
	sources   map[*schedule.Value]*schedule.Value
	// freedBytes is the net saving within the evictor's step range.
	freedBytes, cost int
}

func (e *eviction) costPerByte() float64 { return float64(e.cost) / float64(e.freedBytes) }

func compareCostPerByte(a, b *eviction) int { return cmp.Compare(a.costPerByte(), b.costPerByte()) }

// isAvailable reports whether e already reads or recomputes original.
func (e *eviction) isAvailable(original *schedule.Value) bool {
	return e.sources[original] != nil || slices.ContainsFunc(e.templates, func(template *schedule.Step) bool {
		return slices.ContainsFunc(template.Out, func(v *schedule.Value) bool { return v.Original == original })
	})
}

// evictor builds evictions that lower the live bytes in one step range, and applies a selection of them together.
type evictor struct {
	remat     *Rematerializer
	stepRange microbatch.StepRange
	selected  []*eviction
	// evicted and pinned hold the values that the selected evictions free and read.
	evicted, pinned map[*schedule.Value]bool
}

func (r *Rematerializer) newEvictor(stepRange microbatch.StepRange) *evictor {
	return &evictor{remat: r, stepRange: stepRange, evicted: map[*schedule.Value]bool{}, pinned: map[*schedule.Value]bool{}}
}

// buildEviction returns the eviction of v until consumer, or nil if that is impossible or saves too little.
func (ev *evictor) buildEviction(v *schedule.Value, consumer *schedule.Step) *eviction {
	if v.IsGraphOutput || ev.pinned[v] || ev.remat.findTemplate(v.Original) == nil {
		return nil
	}
	e := &eviction{value: v, consumer: consumer, sources: map[*schedule.Value]*schedule.Value{}, freedBytes: v.ArenaBytes}
	if ev.addTemplates(e, v.Original, 0); e.freedBytes <= v.ArenaBytes/4 {
		return nil
	}
	return e
}

// addTemplates appends to e the templates that recompute original and those of its inputs that are no longer live.
func (ev *evictor) addTemplates(e *eviction, original *schedule.Value, depth int) {
	template := ev.remat.findTemplate(original)
	for i, in := range template.In {
		if in = in.Original; in.ArenaBytes == 0 || template.Node.UsesOnlySpec(i) || e.isAvailable(in) {
			continue
		}
		source, isLive := ev.findSource(in, e.consumer)
		if !isLive && in.ArenaBytes*negligibleRatio > e.value.ArenaBytes && depth+len(e.templates) < maxRecomputeSteps &&
			ev.remat.findTemplate(in) != nil {
			ev.addTemplates(e, in, depth+1)
			continue
		}
		if e.sources[in] = source; !isLive {
			e.freedBytes -= source.ArenaBytes
		}
	}
	if e.templates = append(e.templates, template); depth == 0 || ev.findRedundantCopy(original, template, e.consumer) == nil {
		e.cost += template.Cost
	}
}

// findSource returns the latest copy of original that precedes consumer, and whether that copy is already live in the
// step range, so that reading it costs no memory there.
func (ev *evictor) findSource(original *schedule.Value, consumer *schedule.Step) (source *schedule.Value, isLive bool) {
	source = original
	for _, v := range original.Copies {
		if v.Producer.Index < consumer.Index {
			source = v
		}
	}
	r, lastUse := ev.stepRange, ev.remat.schedule.FindLastUse(source)
	wouldEscapeLoop := r.Iterations > 1 && source.Producer.Index >= r.From && lastUse < r.To && consumer.Index >= r.To
	return source, lastUse >= r.From && !wouldEscapeLoop && !ev.evicted[source]
}

// findRedundantCopy returns the later copy of a compute-bound value that a recomputation before consumer can replace,
// or nil.
func (ev *evictor) findRedundantCopy(original *schedule.Value, template, consumer *schedule.Step) *schedule.Value {
	i := slices.IndexFunc(original.Copies, func(v *schedule.Value) bool { return v.Producer.Index >= consumer.Index })
	if i < 0 || !template.IsComputeBound || ev.remat.reevicted[original.Copies[i].Producer] {
		return nil
	}
	return original.Copies[i]
}

// selectEviction adds e to the selection. e must have been built since the previous call.
func (ev *evictor) selectEviction(e *eviction) {
	ev.selected, ev.evicted[e.value] = append(ev.selected, e), true
	for _, source := range e.sources {
		ev.pinned[source] = true
	}
}

// applySelected inserts the recomputations of the selected evictions into the schedule.
func (ev *evictor) applySelected() (undo func()) {
	s := ev.remat.schedule
	oldSteps, oldInputs := s.Steps, map[*schedule.Step][]*schedule.Value{}
	replaceUses := func(old, replacement *schedule.Value, firstConsumer *schedule.Step) {
		for _, consumer := range old.Consumers {
			if consumer.Index < firstConsumer.Index {
				continue
			}
			if oldInputs[consumer] == nil {
				oldInputs[consumer], consumer.In = consumer.In, slices.Clone(consumer.In)
			}
			for i, v := range consumer.In {
				if v == old && !consumer.Node.UsesOnlySpec(i) {
					consumer.In[i] = replacement
				}
			}
		}
	}
	insertedBefore := map[*schedule.Step][]*schedule.Step{}
	for _, e := range ev.selected {
		sources := maps.Clone(e.sources)
		for _, template := range e.templates {
			step := instantiateTemplate(template, sources)
			insertedBefore[e.consumer] = append(insertedBefore[e.consumer], step)
			for _, v := range step.Out {
				if v.Original == e.value.Original {
					if e.value != v.Original {
						ev.remat.reevicted[step] = true
					}
					replaceUses(e.value, v, e.consumer)
				} else if redundant := ev.findRedundantCopy(v.Original, template, e.consumer); redundant != nil {
					replaceUses(redundant, v, e.consumer)
				}
			}
		}
	}
	steps := make([]*schedule.Step, 0, len(oldSteps)+2*len(ev.selected))
	for _, step := range oldSteps {
		steps = append(append(steps, insertedBefore[step]...), step)
	}
	s.SetSteps(steps)
	return func() {
		for step, in := range oldInputs {
			step.In = in
		}
		s.SetSteps(oldSteps)
	}
}

// instantiateTemplate returns a recomputation of template that reads sources, and adds its outputs to sources.
func instantiateTemplate(template *schedule.Step, sources map[*schedule.Value]*schedule.Value) *schedule.Step {
	in := make([]*schedule.Value, len(template.In))
	for i, v := range template.In {
		if in[i] = v.Original; sources[v.Original] != nil && !template.Node.UsesOnlySpec(i) {
			in[i] = sources[v.Original]
		}
	}
	step := schedule.NewRecomputation(template, in)
	for _, v := range step.Out {
		sources[v.Original] = v
	}
	return step
}
