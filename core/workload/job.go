package workload

import (
	"context"
	"fmt"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Job is a workload bound to its arrays.
type Job struct {
	*executor.Executor
	train         bool
	headGrads     []*ndarray.Array
	perStepArrays []*ndarray.Array // the arrays that an application would write between steps
}

// Step runs the forward pass, and the backward pass if the plan computes gradients.
func (j *Job) Step(ctx context.Context) error {
	if err := j.Forward(ctx, j.train); err != nil || !j.Plan().ComputesGradients() {
		return err
	}
	return j.Backward(ctx, j.headGrads...)
}

// Results returns the outputs as out:0, out:1 and so on, and in training also grad:NAME and aux:NAME.
func (j *Job) Results() []ndarray.NamedArray {
	var results []ndarray.NamedArray
	for i, output := range j.Outputs() {
		results = append(results, ndarray.NamedArray{Name: fmt.Sprint("out:", i), Array: output})
	}
	for _, v := range j.Plan().Variables {
		if v.Grad != nil {
			results = append(results, ndarray.NamedArray{Name: "grad:" + v.Name, Array: j.Grad(v.Name)})
		} else if v.Auxiliary && j.train {
			results = append(results, ndarray.NamedArray{Name: "aux:" + v.Name, Array: j.Array(v.Name)})
		}
	}
	return results
}
