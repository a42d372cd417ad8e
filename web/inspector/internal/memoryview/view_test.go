package memoryview

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/web/inspector/internal/testgraph"
)

func TestBlocksAndCategoriesSumToPlanTotals(t *testing.T) {
	for _, withPreset := range []testgraph.Option{func(*testgraph.Config) {}, testgraph.WithDefaultPreset} {
		g := testgraph.ReadReferenceNet(t, "resnet18")
		w := testgraph.NewNetwork(t, g, testgraph.WithImageInput, testgraph.WithTraining, withPreset)
		timeline := w.Timeline()
		for column, expected := range timeline.LiveBytes {
			actual := 0
			for _, b := range timeline.FindLiveBlocks(column) {
				actual += b.Bytes
				require.LessOrEqual(t, b.Offset+b.Bytes, w.Plan.Bytes.Arena)
			}
			require.Equal(t, expected, actual, "column %d", column)
		}
		assert.InEpsilon(t, w.Plan.Bytes.LowerBound, timeline.LiveBytes[timeline.PeakColumn], 1e-4, "equal except for alignment")
		total := 0
		for _, c := range listCategories(w) {
			total += c.bytes
		}
		assert.Equal(t, w.Plan.Bytes.Total, total)
	}
}

func TestSmallBlocksOfLargePlanAreRasterized(t *testing.T) {
	w := testgraph.NewNetwork(t, testgraph.NewPerceptron(t, 2*maxBlocks))
	blocks, layers := partitionBlocks(w.Timeline(), w.Plan.Bytes.Arena)
	assert.Less(t, len(blocks), maxBlocks)
	assert.Regexp(t, `^M\d+ \d+H\d+v-1`, layers[0].pathData)
}
