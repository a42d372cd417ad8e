package executor_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
)

func Example() {
	runtime, _ := executor.NewRuntime(executor.Config{})
	x, _ := ndarray.FromValues([]float32{1, 2, 3}, 3)
	square, _ := runtime.Registry().Lookup("square").New(graph.Draft{Name: "y"})
	e, err := runtime.Bind(graph.New(square.Out(0)), executor.Binding{
		Arrays:  map[string]*ndarray.Array{"y_data": x},
		Options: passes.Options{Grads: map[string]graph.Request{"y_data": graph.Write}},
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	if err := errors.Join(e.Forward(ctx, true), e.Backward(ctx)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(e.Outputs()[0].Float64s(), e.Grad("y_data").Float64s())
	// Output: [1 4 9] [2 4 6]
}
