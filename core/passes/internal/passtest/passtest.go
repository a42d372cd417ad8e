// Package passtest holds the graphs and helpers that the tests of the passes share.
package passtest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/netbuild"
)

// NewSettings returns a preset with NAME=VALUE assignments applied.
func NewSettings(t testing.TB, preset string, assignments ...string) *plan.Settings {
	t.Helper()
	settings, err := passes.Preset(preset)
	require.NoError(t, err)
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		require.NoError(t, passes.ApplySetting(&settings, name, value))
	}
	return &settings
}

// WithData returns options that give the variable "data" a shape.
func WithData(shape ...int) plan.Options {
	return plan.Options{Shapes: map[string]ndarray.Shape{"data": shape}}
}

// WithGradients requests the gradient of every argument of g that is not in except.
func WithGradients(options plan.Options, g *graph.Graph, except ...string) plan.Options {
	options.Grads = map[string]graph.Request{}
	for _, n := range g.Arguments() {
		options.Grads[n.Name] = graph.Write
	}
	for _, name := range except {
		delete(options.Grads, name)
	}
	return options
}

// WithSettings returns options with the given settings.
func WithSettings(options plan.Options, settings *plan.Settings) plan.Options {
	options.Settings = settings
	return options
}

// MustBuild builds a plan, and fails the test on error.
func MustBuild(t testing.TB, g *graph.Graph, options plan.Options) *plan.Plan {
	t.Helper()
	p, err := passes.Build(g, options)
	require.NoError(t, err)
	return p
}

// CountOps counts the running steps whose operator is one of names.
func CountOps(p *plan.Plan, names ...string) int {
	count := 0
	for _, step := range p.Steps {
		for _, name := range names {
			if step.Runs() && step.Node.Op.Name == name {
				count++
			}
		}
	}
	return count
}

// FormatReasons returns the summary and the reasons of a pass, one to a line.
func FormatReasons(p *plan.Plan, pass string) string {
	var text strings.Builder
	for _, report := range p.Reports {
		if report.Pass == pass {
			text.WriteString(report.Summary + "\n")
			for _, reason := range report.Reasons {
				text.WriteString(reason.Node.Name + ": " + reason.Text + "\n")
			}
		}
	}
	return text.String()
}

// NewChain returns a network that repeats layers, followed by a classifier.
func NewChain(t *testing.T, repeatCount int, layers ...string) *graph.Graph {
	b, x := netbuild.New(t), netbuild.Var("data")
	for range repeatCount {
		for _, layer := range layers {
			x = b.Op(layer, x)
		}
	}
	x = b.Op("Pooling kernel=(1,1) global_pool=True pool_type=avg", x)
	return graph.New(b.Op("SoftmaxOutput name=softmax", b.Op("FullyConnected num_hidden=10", x)))
}

// NewTrainingOptions returns default-preset options that train g on a batch of ImageBytes.
func NewTrainingOptions(t *testing.T, g *graph.Graph, settings ...string) plan.Options {
	return WithSettings(WithGradients(WithData(32, 32, 64, 64), g, "data", "softmax_label"),
		NewSettings(t, passes.DefaultPreset, settings...))
}

// NewResidualBlock returns a small classifier with one residual connection.
func NewResidualBlock(t testing.TB) *graph.Graph {
	b := netbuild.New(t)
	x := b.Op("Convolution name=stem kernel=(3,3) num_filter=8", netbuild.Var("data"))
	y := b.Op("Activation name=relu act_type=relu", b.Op("BatchNorm name=bn", x))
	y = b.Op("elemwise_add name=join", x, b.Op("Convolution name=conv kernel=(1,1) num_filter=8 no_bias=True", y))
	return graph.New(b.Op("SoftmaxOutput name=softmax", b.Op("FullyConnected name=fc num_hidden=4", y)))
}

// Conv3x3 is a convolution that preserves the shape of the batch of NewTrainingOptions.
const Conv3x3 = "Convolution kernel=(3,3) pad=(1,1) num_filter=32"

// ImageBytes is the size of the batch of NewTrainingOptions.
const ImageBytes = 32 * 32 * 64 * 64 * 4
