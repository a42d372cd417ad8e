package graphview

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/testgraph"
	"github.com/glassnet/glassnet/web/internal/layout"
)

func TestFusedSectionsFitInCardWithoutOverlap(t *testing.T) {
	w := testgraph.NewNetwork(t, testgraph.ReadReferenceNet(t, "inception-bn"), testgraph.WithImageInput, testgraph.WithDefaultPreset)
	state := NewState()
	state.Folding = Flat
	operatorCount := 0
	for _, it := range NewScene(Source{Network: w}, &state, &layout.Cache{}).Items {
		if it.node != nil && !it.node.IsVariable() && !model.IsConversion(it.node) {
			operatorCount += len(it.sections)
		}
		for i, s := range it.sections {
			assert.LessOrEqual(t, s.bounds.X+s.bounds.Width, it.bounds.Width)
			assert.LessOrEqual(t, s.bounds.Y+s.bounds.Height, it.bounds.Height)
			for _, earlier := range it.sections[:i] {
				assert.True(t, earlier.bounds.X+earlier.bounds.Width < s.bounds.X || earlier.bounds.Y+earlier.bounds.Height < s.bounds.Y)
			}
		}
	}
	assert.Equal(t, w.OperatorCount, operatorCount, "each operator is drawn once")
}
