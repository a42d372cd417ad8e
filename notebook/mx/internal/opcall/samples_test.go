package opcall

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops"
)

func TestSampleAttrsCreateEveryOperator(t *testing.T) {
	for _, op := range ops.Builtin().Ops() {
		_, err := op.New(graph.Draft{Attrs: SampleAttrs(op)})
		assert.True(t, err == nil || op.Variadic, "%v", err)
	}
}
