package verify_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
	"github.com/glassnet/glassnet/core/passes/internal/resources"
	"github.com/glassnet/glassnet/core/passes/internal/verify"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/netbuild"
)

// planResidualConvolution plans x + Convolution(x) for training, and returns the convolution's backward step too.
func planResidualConvolution(t *testing.T) (*plan.Plan, *plan.Step) {
	b := netbuild.New(t)
	x := b.Op("Convolution kernel=(1,1) num_filter=4", netbuild.Var("data"))
	body := b.Op("Convolution kernel=(3,3) pad=(1,1) num_filter=4", x)
	g := graph.New(b.Op("elemwise_add", x, body))
	p := passtest.MustBuild(t, g, passtest.WithGradients(passtest.WithData(2, 3, 6, 6), g))
	index := slices.IndexFunc(p.Steps, func(step *plan.Step) bool {
		return step.Node.Forward() != nil && step.Node.Forward().ID == body.Node.ID
	})
	require.NoError(t, verify.CheckOperandOverlap(p))
	return p, p.Steps[index]
}

func TestVerifierRejectsKernelAddingIntoInput(t *testing.T) {
	p, step := planResidualConvolution(t)
	require.Equal(t, graph.Add, step.Out[0].Request)
	request := resources.NewCompileRequest(p, step)
	request.Overlapped = false
	var err error
	step.Compiled, err = resources.Compile(&p.Options, request)
	require.NoError(t, err)
	require.ErrorContains(t, verify.CheckOperandOverlap(p), "(request add) overlaps input")
}

func TestVerifierRejectsUndeclaredOverlap(t *testing.T) {
	for name, corrupt := range map[string]func(body, sum *plan.Step){
		"no alias": func(body, _ *plan.Step) { body.Out[0].LiveRange.Buffer.Offset = body.In[0].LiveRange.Buffer.Offset },
		"partial overlap under an alias": func(_, sum *plan.Step) {
			buffer := *sum.Out[0].LiveRange.Buffer
			buffer.Offset += 4
			sum.Out[0].LiveRange = &plan.LiveRange{Buffer: &buffer}
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, backward := planResidualConvolution(t)
			body := p.Step(backward.Node.Forward())
			corrupt(body, body.Out[0].Consumers[0])
			require.ErrorContains(t, verify.CheckOperandOverlap(p), "has not declared safe")
		})
	}
}

func TestVerifierRejectsCorruptedPlan(t *testing.T) {
	g := passtest.NewResidualBlock(t)
	findOutput := func(p *plan.Plan, name string) *plan.Value {
		for _, step := range p.Steps {
			if step.Node.Name == name {
				return step.Out[0]
			}
		}
		panic(name)
	}
	for expected, corrupt := range map[string]func(p *plan.Plan) error{
		"stem_output is overwritten by conv_output before join reads it": func(p *plan.Plan) error {
			findOutput(p, "conv").LiveRange.Buffer = findOutput(p, "stem").LiveRange.Buffer
			return verify.CheckBufferReads(p)
		},
		"bn_output shares memory with its input stem_output": func(p *plan.Plan) error {
			findOutput(p, "bn").LiveRange.Buffer = findOutput(p, "stem").LiveRange.Buffer
			return verify.CheckBufferReads(p)
		},
		"is in no segment": func(p *plan.Plan) error {
			p.Segments[0].To--
			return verify.CheckSegments(p)
		},
	} {
		assert.ErrorContains(t, corrupt(passtest.MustBuild(t, g, passtest.WithSettings(passtest.WithData(2, 3, 6, 6), passtest.NewSettings(t, passes.MXNetPreset)))), expected)
	}
}
