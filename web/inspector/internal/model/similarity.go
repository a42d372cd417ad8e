package model

import (
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
)

// IsRelatedTo reports whether two networks share at least half of the smaller one's nodes.
func (w *Network) IsRelatedTo(other *Network) bool {
	nodes, sharedCount := w.SourceGraph().Nodes, 0
	for _, n := range nodes {
		if other.nodes[w.Key(n)] != nil {
			sharedCount++
		}
	}
	return !other.IsEmpty() && 2*sharedCount >= min(len(nodes), len(other.SourceGraph().Nodes))
}

// HasSamePlan reports whether both plans are complete, and have the same settings and steps.
func (w *Network) HasSamePlan(other *Network) bool {
	isSameValue := func(a, b *plan.Value) bool {
		return a.Spec.Equal(b.Spec) && a.Request == b.Request && a.Producer.Index == b.Producer.Index
	}
	return w.IsComplete && other.IsComplete && w.Plan.Settings == other.Plan.Settings &&
		slices.EqualFunc(w.Plan.Steps, other.Plan.Steps, func(a, b *plan.Step) bool {
			return a.Node.Name == b.Node.Name && a.Node.OpName() == b.Node.OpName() && maps.Equal(a.Node.Attrs, b.Node.Attrs) &&
				slices.EqualFunc(a.In, b.In, isSameValue) && slices.EqualFunc(a.Out, b.Out, isSameValue)
		})
}

var fingerprintSeed = maphash.MakeSeed()

func computeFingerprint(p *plan.Plan) uint64 {
	var h maphash.Hash
	h.SetSeed(fingerprintSeed)
	indices := make(map[*graph.Node]int, len(p.Source.Nodes))
	for i, n := range p.Source.Nodes {
		indices[n] = i
		fmt.Fprint(&h, n.Name, n.OpName(), n.Attrs)
		for _, v := range n.Inputs {
			maphash.WriteComparable(&h, [2]int{indices[v.Node], v.Index})
		}
	}
	o := p.Options
	fmt.Fprint(&h, len(p.Source.Outputs), o.Shapes, o.DTypes, o.Storages, o.Grads, o.GradStorages, o.Device, o.FloatType)
	return h.Sum64()
}
