package microbatch_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
	"github.com/glassnet/glassnet/internal/netbuild"
)

func TestLoopsExcludeOperatorsThatMixSamples(t *testing.T) {
	for layer, mixesSamples := range map[string]bool{
		"softmax axis=1": false, "softmax axis=0": true, "softmax axis=-4": true, "BatchNorm": false, "LayerNorm axis=0": true,
		"Dropout mode=always": true, "reverse axis=0": true, "transpose axes=(1,0,2,3)": true, "transpose axes=(0,1,3,2)": false,
		"sum axis=0 keepdims=True": true, "mean axis=2 keepdims=True": false, "sum axis=2 exclude=True keepdims=True": true,
		"Pad mode=constant pad_width=(0,0,0,0,1,1,1,1)": false, "slice_axis axis=0 begin=0 end=None": true,
	} {
		b := netbuild.New(t)
		y := b.Op(layer+" name=layer", b.Op("tanh", b.Op(passtest.Conv3x3, netbuild.Var("data"))))
		y = b.Op("Pooling kernel=(1,1) global_pool=True", y)
		p := passtest.MustBuild(t, graph.New(y), passtest.WithSettings(passtest.WithData(32, 32, 64, 64), passtest.NewSettings(t, passes.DefaultPreset, "fuse=off", "small=0")))
		for _, step := range p.Steps {
			if step.Node.Name == "layer" {
				assert.Equal(t, mixesSamples, step.BatchSplit == nil, layer)
			}
		}
	}
}

func TestLoopsExcludeBatchStatistics(t *testing.T) {
	g := passtest.NewChain(t, 4, passtest.Conv3x3, "BatchNorm", "relu")
	p, _ := passes.Build(g, passtest.NewTrainingOptions(t, g, "budget=1", "small=0"))
	require.NotEmpty(t, p.MicroBatchLoops)
	for _, step := range p.Steps {
		if op := step.Node.OpName(); op == "_fused_batchnorm" || op == "_backward_fused_batchnorm" {
			assert.Nil(t, step.MicroBatchLoop, step.Node.Name)
		}
	}
}
