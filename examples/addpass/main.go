// Addpass registers a pass that writes log(x + 1) as log1p(x), and shows what that saves a sparse model.
package main

import (
	"fmt"
	"log"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/passes"
)

var log1p = graph.Pass{
	Name: "log1p",
	Doc:  "Writes log(x + 1) as one operator, which keeps a sparse x sparse.",
	Rewrite: func(r graph.Rewriter, n *graph.Node) ([]graph.Value, string) {
		if n.OpName() != "log" {
			return nil, ""
		}
		sum := n.Inputs[0].Node
		if sum.OpName() != "_plus_scalar" || sum.Attr("scalar") != 1.0 {
			return nil, "stays: its input is not x + 1"
		}
		return []graph.Value{r.Apply("log1p", nil, sum.Inputs[0])}, "becomes log1p of " + sum.Inputs[0].Name()
	},
}

// network is log(sum(log(counts + 1))).
func network(registry *graph.Registry) (*graph.Graph, error) {
	counts := graph.NewVariable(graph.Draft{Name: "counts", Attrs: graph.Declare(
		ndarray.Spec{Shape: ndarray.Shape{256, 1_000_000}, DType: ndarray.Float32, Storage: ndarray.CSR},
	)})
	b := graph.NewBuilder(registry, counts, "node")
	x := b.Apply("log", nil, b.Apply("_plus_scalar", graph.Attrs{"scalar": "1"}, counts.Out(0)))
	x = b.Apply("log", nil, b.Apply("sum", graph.Attrs{"axis": "1"}, x))
	return graph.New(x), b.Err()
}

func main() {
	extended := ops.Builtin()
	extended.AddPass(log1p)
	g, err := network(extended)
	if err != nil {
		log.Fatal(err)
	}
	for _, registry := range []*graph.Registry{ops.Builtin(), extended} {
		plan, err := passes.Build(g, passes.Options{Registry: registry})
		if err != nil {
			log.Fatal(err)
		}
		printReasons(plan, log1p.Name)
		fmt.Println("intermediate values:", diag.Bytes(plan.Bytes.Intermediate))
	}
}

func printReasons(plan *passes.Plan, pass string) {
	for _, report := range plan.Reports {
		if report.Pass == pass {
			for _, reason := range report.Reasons {
				fmt.Println(reason.Node.Name, reason.Text)
			}
		}
	}
}
