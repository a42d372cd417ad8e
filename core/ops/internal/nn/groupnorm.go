package nn

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
)

type groupNormAttrs struct {
	Groups        int     `attr:"num_groups" default:"1" min:"1" doc:"The number of channel groups."`
	Eps           float64 `attr:"eps" default:"1e-05" doc:"The constant added to the variance, to avoid division by zero."`
	OutputMeanVar bool    `attr:"output_mean_var" default:"False" doc:"Whether to also return each group's mean and standard deviation."`
}

const groupNormParameterName = "_group_norm_parameter"

func registerGroupNorm(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "GroupNorm", Attrs: groupNormAttrs{}, Inputs: affineNormInputs, Expand: expandGroupNorm,
		Doc: "Normalizes each group of each example's channels, and then scales and shifts. " +
			"gamma and beta have one element for each channel, or for each group.",
		Outputs: func(n *graph.Node) []string {
			if graph.AttrsOf[groupNormAttrs](n).OutputMeanVar {
				return []string{"output", "mean", "std"}
			}
			return []string{"output"}
		},
	})
	registry.MustAdd(&graph.Op{
		Name: groupNormParameterName, Internal: true, Doc: "Returns gamma or beta of GroupNorm, and infers its shape from data.",
		Attrs: groupNormAttrs{}, Inputs: graph.Always("parameter", "data"), SpecOnlyInputs: []int{1}, Shape: inferGroupNormParameterShape,
		Equivalent: tensor.HeadGradientName, InPlace: opbuild.InPlaceIdentity, Dense: tensor.CopyKernels,
		Backward: tensor.NewCopyBackward("_backward_copy"),
	})
}

// inferGroupNormParameterShape accepts (num_groups,), as in MXNet 1.6 to 1.9, and defaults to (channels,), as in MXNet 2.
func inferGroupNormParameterShape(s *graph.Shapes) error {
	if err := opbuild.CheckRank(s, 1, 2, ndarray.MaxRank); err != nil {
		return err
	}
	if data := s.In[1]; data.HasRank() && data[1] != ndarray.Unknown {
		groupCount := graph.AttrsOf[groupNormAttrs](s.Node).Groups
		if data[1]%groupCount != 0 {
			return opbuild.NewShapeError("the channel count of data (%d) must be a multiple of num_groups (%d)", data[1], groupCount)
		}
		if !s.In[0].Equal(ndarray.Shape{groupCount}) {
			s.SetIn(0, data[1:2])
		}
	}
	s.Same(opbuild.FirstOperand, opbuild.FirstOperand)
	return nil
}

func expandGroupNorm(b *graph.Builder, n *graph.Node) []graph.Value {
	a, x := graph.AttrsOf[groupNormAttrs](n), n.Inputs[0]
	groups := opbuild.ApplyReshape(b, x, tensor.ReshapeKeep, a.Groups, tensor.ReshapeInfer)
	perGroup := b.Apply("_contrib_arange_like", opbuild.NewAttrs("axis", 1), groups)
	y := b.Apply("InstanceNorm", opbuild.NewAttrs("eps", a.Eps), groups, b.Apply("ones_like", nil, perGroup), b.Zeros(perGroup))
	// Parameters of either shape broadcast against (batch, group, channel in group, pixel).
	y = opbuild.ApplyReshape(b, b.Apply("reshape_like", nil, y, x), tensor.ReshapeKeep, tensor.ReshapeKeep, tensor.ReshapeInfer)
	y = opbuild.ApplyReshape(b, y, tensor.ReshapeKeep, tensor.ReshapeSplit, a.Groups, tensor.ReshapeInfer, tensor.ReshapeKeep)
	for i, name := range []string{"broadcast_mul", "broadcast_add"} {
		parameter := b.Apply(groupNormParameterName, opbuild.NewAttrs("num_groups", a.Groups), n.Inputs[1+i], x)
		y = b.Apply(name, nil, y, opbuild.ApplyReshape(b, parameter, 1, a.Groups, tensor.ReshapeInfer, 1))
	}
	y = b.Apply("reshape_like", nil, y, x)
	if !a.OutputMeanVar {
		return []graph.Value{y}
	}
	mean := b.Apply("mean", opbuild.NewAttrs("axis", 2), groups)
	centered := b.Apply("broadcast_sub", nil, groups, b.Apply("expand_dims", opbuild.NewAttrs("axis", 2), mean))
	variance := b.Apply("mean", opbuild.NewAttrs("axis", 2), b.Apply("square", nil, centered))
	return []graph.Value{y, mean, b.Apply("sqrt", nil, opbuild.ApplyShift(b, variance, a.Eps))}
}
