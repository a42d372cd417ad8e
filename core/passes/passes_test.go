package passes_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
	"github.com/glassnet/glassnet/internal/netbuild"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestPlanAndReasonsMatchGoldenFile(t *testing.T) {
	g := passtest.NewResidualBlock(t)
	options := passtest.WithGradients(passtest.WithData(2, 3, 6, 6), g, "data", "softmax_label")
	var err error
	options.Machine, err = kernels.NewMachine(kernels.Go, 1)
	require.NoError(t, err)
	p := passtest.MustBuild(t, g, options)
	// Temp space and addresses are left out, since they depend on the kernels' tile sizes.
	actual, _, _ := strings.Cut(strings.ReplaceAll(p.String(), " [temp_space]", ""), "workspace")
	for _, report := range p.Reports {
		require.NotEmpty(t, report.Summary, "pass %s has no summary", report.Pass)
		if report.Pass != "resources" && report.Pass != "placement" {
			actual += "\n" + report.Pass + ": " + passtest.FormatReasons(p, report.Pass)
		}
	}
	const goldenPath = "testdata/residual.txt"
	if *update {
		require.NoError(t, os.WriteFile(goldenPath, []byte(actual), 0o644))
	}
	assert.Equal(t, string(fixtures.Read(t, goldenPath)), actual)
}

func TestDisabledPassReportsSkipReason(t *testing.T) {
	g := passtest.NewResidualBlock(t)
	p := passtest.MustBuild(t, g, passtest.WithSettings(passtest.WithGradients(passtest.WithData(2, 3, 6, 6), g), passtest.NewSettings(t, passes.DefaultPreset, "inplace=off")))
	assert.Equal(t, "switched off\n", passtest.FormatReasons(p, "inplace"))
	assert.Equal(t, "requires inplace, which is off\n", passtest.FormatReasons(p, "addto"))
	assert.Equal(t, "no gradient is requested\n", passtest.FormatReasons(passtest.MustBuild(t, g, passtest.WithData(2, 3, 6, 6)), "gradient"))
}

func TestBuildErrorNamesNodeAndReturnsPartialPlan(t *testing.T) {
	g := passtest.NewResidualBlock(t)
	wrongWeight, wrongType, typo, auxGrad := passtest.WithData(2, 3, 6, 6), passtest.WithData(2, 3, 6, 6), passtest.WithData(2, 3, 6, 6), passtest.WithData(2, 3, 6, 6)
	wrongWeight.Shapes["fc_weight"] = ndarray.Shape{4, 100}
	wrongType.DTypes = map[string]ndarray.DType{"data": ndarray.Float32, "fc_bias": ndarray.Float64}
	typo.Shapes["fc_wieght"] = ndarray.Shape{1}
	auxGrad.Grads = map[string]graph.Request{"bn_moving_mean": graph.Write}
	for _, c := range []struct {
		options        plan.Options
		node, expected string
	}{
		{wrongWeight, "fc", "fc (FullyConnected): input weight (fc_weight) was provided with shape (4, 100), but (4, 128) was inferred"},
		{wrongType, "fc", "input bias (fc_bias) was provided with dtype float64, but float32 was inferred"},
		{passtest.WithData(2, 3, 2, 2), "stem", "the kernel spans 3 positions on axis 2, but data has shape (2, 3, 2, 2)"},
		{passtest.WithData(2, 3), "stem", "needs data of rank 4 (batch, channels, height, width), but data has shape (2, 3)"},
		{passtest.WithData(1<<30, 1<<30, 6, 6), "data", "more than 2^46 elements"},
		{plan.Options{}, "data", "give the shape of data"},
		{typo, "", "did you mean fc_weight?"},
		{auxGrad, "bn_moving_mean", "an auxiliary state has no gradient"},
	} {
		p, err := passes.Build(g, c.options)
		require.ErrorContains(t, err, c.expected)
		planErr, ok := errors.AsType[*diag.Error](err)
		require.True(t, ok)
		assert.Equal(t, c.node, planErr.Node)
		assert.Len(t, p.Variables, len(g.Variables()))
	}
}

func TestBuildRejectsInvalidGraphs(t *testing.T) {
	b, data := netbuild.New(t), netbuild.Var("data")
	applyUnknownOp := func(name string, x graph.Value) graph.Value {
		n, err := graph.NewUnknownOp(name, 1).New(graph.Draft{Name: "odd", Inputs: []graph.Value{x}})
		require.NoError(t, err)
		return n.Out(0)
	}
	for expected, output := range map[string]graph.Value{
		"fc_weight: two different variables have this name": b.Op("FullyConnected name=fc num_hidden=2",
			b.Op("FullyConnected name=fc num_hidden=2", data)),
		"2 operators that glassnet does not have: Warp, Weft": applyUnknownOp("Weft", applyUnknownOp("Warp", applyUnknownOp("Warp", data))),
		"the mutated input moving_mean must be a variable":    b.Op("BatchNorm", data, graph.Value{}, graph.Value{}, b.Op("exp", netbuild.Var("m"))),
	} {
		_, err := passes.Build(graph.New(output), passtest.WithData(2, 2))
		assert.ErrorContains(t, err, expected)
	}
}

func TestGradientSkipsUnrequestedArguments(t *testing.T) {
	b := netbuild.New(t)
	frozen := b.Op("FullyConnected name=frozen num_hidden=4", netbuild.Var("data"))
	x := frozen
	for range 9 {
		x = b.Op("elemwise_mul", x, frozen)
	}
	g := graph.New(b.Op("FullyConnected name=top num_hidden=2", x))
	options := passtest.WithData(2, 4)
	options.Grads = map[string]graph.Request{"top_weight": graph.Write}
	p := passtest.MustBuild(t, g, options)
	backward := p.Steps[len(p.Steps)-1]
	assert.Len(t, p.Steps[p.ForwardSteps:], 3, "the head gradient, its copy and one backward node")
	assert.Equal(t, []plan.AllocationKind{plan.Unallocated, plan.InGradient, plan.Unallocated}, []plan.AllocationKind{backward.Out[0].Allocation, backward.Out[1].Allocation, backward.Out[2].Allocation})
}

func BenchmarkResNet50Training(b *testing.B) {
	g := readNet(b, "resnet50")
	options := passtest.WithGradients(passtest.WithData(32, 3, 224, 224), g)
	b.ReportAllocs()
	for b.Loop() {
		passtest.MustBuild(b, g, options)
	}
}

func BenchmarkLongChain(b *testing.B) {
	for _, layers := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(layers), func(b *testing.B) {
			builder, x, weight := netbuild.New(b), netbuild.Var("data"), netbuild.Var("weight")
			for range layers / 4 {
				y := builder.Op("Convolution kernel=(1,1) num_filter=8 no_bias=True", builder.Op("tanh", x), weight)
				x = builder.Op("_copy", builder.Op("elemwise_add", x, y))
			}
			g := graph.New(x)
			for b.Loop() {
				passtest.MustBuild(b, g, passtest.WithGradients(passtest.WithData(2, 8, 4, 4), g))
			}
		})
	}
}
