package passes

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/report"
)

// assignStreams numbers each node's random stream by its position, before any pass moves or removes nodes.
func assignStreams(g *graph.Graph, log *report.Recorder) map[graph.NodeID]int {
	streams := make(map[graph.NodeID]int, len(g.Nodes))
	for i, n := range g.Nodes {
		if streams[n.ID] = i; !n.IsVariable() && n.IsRandom() {
			log.RecordApplied(n, "draws from stream %d", i)
		}
	}
	log.SetSummary("%s", diag.FormatCount(log.AppliedCount(), "random operator"))
	return streams
}
