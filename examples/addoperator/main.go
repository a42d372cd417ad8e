// Addoperator registers an operator of its own, and uses it and its gradient from a notebook cell.
package main

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/output"
)

type shrinkAttrs struct {
	By float64 `attr:"by" default:"0.5" min:"0" doc:"How far each element moves."`
}

var shrink = &graph.Op{
	Name:    "shrink",
	Doc:     "Moves each element toward zero, and stops there.",
	Attrs:   shrinkAttrs{},
	Inputs:  graph.Always("data"),
	Shape:   graph.SameShape,
	InPlace: graph.Always(graph.Alias{In: 0, Out: 0}),
	Dense:   graph.Kernels{Float32: shrinkKernel},
	// Reading the output, and not the input, lets training run it in place.
	Grad: func(b *graph.Builder, n *graph.Node, dy []graph.Value) []graph.Value {
		moving := b.Apply("_not_equal_scalar", graph.Attrs{"scalar": "0"}, n.Out(0))
		return []graph.Value{b.Apply("elemwise_mul", nil, dy[0], moving)}
	},
}

func shrinkKernel(sig *graph.Signature) (*graph.Primitive, error) {
	by := graph.AttrsOf[shrinkAttrs](sig.Node).By
	return &graph.Primitive{InPlace: true, Run: func(c *graph.Call) error {
		out := ndarray.Values[float32](c.Out[0])
		for i, x := range ndarray.Values[float32](c.In[0]) {
			out[i] = float32(math.Copysign(max(math.Abs(float64(x))-by, 0), float64(x)))
		}
		return nil
	}}, nil
}

// The kernel knows nothing of float16, of the request add or of sparse arrays.
const cell = `
x = mx.nd.array([[-3, 0.5, 2]])
print(x.astype("float16").shrink(by=1).asnumpy())

executor = mx.sym.shrink(mx.sym.Variable("x"), by=1).simple_bind(grad_req="add", x=x.shape)
for _ in range(2):
    executor.forward(is_train=True, x=x)
    executor.backward()
print(executor.grad_dict["x"].asnumpy())

print(x.tostype("csr").shrink().asnumpy(), mx.fallbacks()[0].op)`

func main() {
	registry := ops.Builtin()
	if err := registry.Add(shrink); err != nil {
		log.Fatal(err)
	}
	runtime, err := executor.NewRuntime(executor.Config{Registry: registry})
	if err != nil {
		log.Fatal(err)
	}
	cells := notebook.New(notebook.Config{
		Runtime: runtime, Files: &files.Memory{}, Listener: func(o output.Output) { fmt.Print(o.Plain()) },
	})
	if err := cells.Run(context.Background(), notebook.Cell{Kind: notebook.Code, Source: cell}); err != nil {
		log.Fatal(err)
	}
}
