package passes

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMinCutMatchesBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		const freeVertexCount = 7
		network := newFlowNetwork()
		for range freeVertexCount {
			network.addVertex()
		}
		hyperedges, costs := make([][]int, 12), make([]int, 12)
		for i := range hyperedges {
			hyperedges[i], costs[i] = random.Perm(freeVertexCount + 2)[:2+random.IntN(3)], 1+random.IntN(9)
			network.addHyperedge(hyperedges[i], costs[i])
		}
		computeCutCost := func(isSourceSide func(v int) bool) int {
			total := 0
			for i, hyperedge := range hyperedges {
				for _, v := range hyperedge {
					if isSourceSide(v) != isSourceSide(hyperedge[0]) {
						total += costs[i]
						break
					}
				}
			}
			return total
		}
		minCost := infiniteCapacity
		for mask := range 1 << freeVertexCount {
			minCost = min(minCost, computeCutCost(func(v int) bool { return (mask<<2|1)>>v&1 == 1 }))
		}
		sourceSide := network.computeMinCut()
		require.Equal(t, minCost, computeCutCost(func(v int) bool { return sourceSide[v] }))
	}
}
