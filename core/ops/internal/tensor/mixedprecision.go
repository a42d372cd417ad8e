package tensor

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type multicastAttrs struct {
	OutputCount int  `attr:"num_outputs" min:"1" doc:"The number of inputs, and of outputs."`
	Narrow      bool `attr:"cast_narrow" default:"False" doc:"Whether to convert to the narrowest dtype instead of the widest."`
}

func (a *multicastAttrs) Validate() error { return checkOutputCount(a.OutputCount) }

// isMixedPrecision reports whether the casts convert arrays of dtype. As in MXNet, float64 is not converted.
func isMixedPrecision(dtype ndarray.DType) bool {
	return dtype == ndarray.Float32 || dtype == ndarray.Float16
}

// setCastTypes gives each output the target dtype, or its input's if that is not converted.
func setCastTypes(t *graph.Types, target ndarray.DType) error {
	for i, dtype := range t.In {
		if isMixedPrecision(dtype) {
			dtype = target
		}
		t.SetOut(i, dtype)
	}
	return nil
}

func inferMulticastTypes(t *graph.Types) error {
	if slices.Contains(t.In, ndarray.UnknownDType) {
		return nil
	}
	preferred, other := ndarray.Float32, ndarray.Float16
	if graph.AttrsOf[multicastAttrs](t.Node).Narrow {
		preferred, other = other, preferred
	}
	if slices.Contains(t.In, preferred) {
		return setCastTypes(t, preferred)
	}
	return setCastTypes(t, other)
}

// registerMixedPrecision adds the casts that MXNet's automatic mixed precision inserts.
func registerMixedPrecision(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "amp_cast", Equivalent: CastName, Doc: "Converts float16 or float32 to dtype, and returns any other input unchanged.",
		Attrs: CastAttrs{}, Inputs: opbuild.DataInput, Shape: graph.SameShape,
		Type:    func(t *graph.Types) error { return setCastTypes(t, graph.AttrsOf[CastAttrs](t.Node).DType) },
		InPlace: opbuild.InPlaceIdentity, Layouts: opbuild.AnyLayout, BatchSplit: opbuild.SplitAllInputs,
		Dense: CopyKernels, Backward: NewCopyBackward("_backward_amp_cast"),
	})

	newNumberedNames := func(prefix string) func(*graph.Node) []string {
		return func(n *graph.Node) []string {
			return graph.NumberedNames(prefix, graph.AttrsOf[multicastAttrs](n).OutputCount)
		}
	}
	castKernels := opbuild.NewAnyKernels(func(p *opbuild.Program) {
		p.AddStep(func(c *graph.Call) error {
			for i, out := range c.Out {
				if out != nil {
					ndarray.CastValues(out, c.In[i])
				}
			}
			return nil
		})
	})
	registry.MustAdd(&graph.Op{
		Name: "amp_multicast", Doc: "Converts its float16 and float32 inputs to the widest of their dtypes, and returns the others unchanged.",
		Attrs: multicastAttrs{}, Variadic: true, Inputs: newNumberedNames("data"), Outputs: newNumberedNames("output"),
		Type: inferMulticastTypes,
		Shape: func(s *graph.Shapes) error {
			for i := range s.In {
				s.Same([]int{i}, []int{i})
			}
			return nil
		},
		Dense: castKernels, Backward: &graph.Backward{Reads: opbuild.ReadsAllGradients, Dense: castKernels},
	})
}
