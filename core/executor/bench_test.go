package executor

import (
	"testing"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/internal/netbuild"
)

// BenchmarkDispatch times a node that has next to nothing to compute.
func BenchmarkDispatch(b *testing.B) {
	for _, op := range []string{"_copy", "relu"} {
		b.Run(op, func(b *testing.B) {
			const nodes = 200
			builder, x := netbuild.New(b), netbuild.Var("data")
			for range nodes {
				x = builder.Op(op, x)
			}
			options := shapes("data", Shape{8})
			options.Settings = parseSettings(b, passes.MXNetPreset)
			e := bindSeeded(b, newRuntime(b, Config{}), graph.New(x), Binding{Options: options})
			for b.Loop() {
				if err := e.Forward(b.Context(), false); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*nodes), "ns/node")
		})
	}
}

func BenchmarkSmallCall(b *testing.B) {
	r, x := newRuntime(b, Config{}), ndarray.Zeros(ndarray.Float32, 4, 4)
	call := Invocation{Op: r.Registry().Lookup("elemwise_add"), In: []*ndarray.Array{x, x}}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := r.Invoke(call); err != nil {
			b.Fatal(err)
		}
	}
}
