package executor

import (
	"maps"
	"slices"
	"sync"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// The cache's capacity: call sites, and distinct calls for each site.
const maxCallSites, maxCallsPerSite = 1024, 32

type callSite struct {
	op       *graph.Op
	location diag.Location
}

type inferredCall struct {
	attrs       graph.Attrs
	outputCount int
	request     dispatch.CompileRequest
}

// inferenceCache caches the nodes and specs of imperative calls, since loops repeat the same calls.
type inferenceCache struct {
	mutex  sync.Mutex
	bySite map[callSite][]inferredCall
}

func hasSpec(array *ndarray.Array, spec ndarray.Spec) bool {
	current := array.Spec()
	return current.DType == spec.DType && current.Storage == spec.Storage && current.Layout == spec.Layout &&
		slices.Equal(current.Shape, spec.Shape)
}

func (c *inferenceCache) find(call *Invocation) (request dispatch.CompileRequest, found bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, known := range slices.Backward(c.bySite[callSite{call.Op, call.Location}]) {
		if known.outputCount == len(call.Out) && slices.EqualFunc(call.In, known.request.In, hasSpec) &&
			slices.EqualFunc(call.Out, known.request.Out[:known.outputCount], hasSpec) && maps.Equal(known.attrs, call.Attrs) {
			return known.request, true
		}
	}
	return request, false
}

func (c *inferenceCache) add(call *Invocation, request dispatch.CompileRequest) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.bySite == nil || len(c.bySite) >= maxCallSites {
		c.bySite = map[callSite][]inferredCall{}
	}
	site := callSite{call.Op, call.Location}
	earlier := c.bySite[site]
	earlier = slices.Delete(earlier, 0, max(len(earlier)+1-maxCallsPerSite, 0))
	c.bySite[site] = append(earlier, inferredCall{maps.Clone(call.Attrs), len(call.Out), request})
}
