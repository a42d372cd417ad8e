package nn

import (
	"math"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

func registerCoupling(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "_pairwise_coupling", Inputs: opbuild.DataInput, Grad: graph.ZeroGrad,
		Doc: "Turns each row of one-versus-one probabilities into class probabilities, as libsvm does.",
		Shape: opbuild.NewDataShapeRule(func(_ *graph.Node, data ndarray.Shape) (ndarray.Shape, error) {
			if len(data) != 2 {
				return nil, opbuild.NewShapeError("data must be a matrix, but has shape %v", data)
			}
			if data[1] == ndarray.Unknown {
				return data, nil
			}
			classCount := int(1+math.Sqrt(1+8*float64(data[1]))) / 2
			if data[1] == 0 || classCount*(classCount-1)/2 != data[1] {
				return nil, opbuild.NewShapeError("data has %d columns, but needs one for each pair of classes", data[1])
			}
			return data.With(1, classCount), nil
		}),
		Dense: graph.Kernels{Float64: opbuild.NewKernel(func(p *opbuild.Program) {
			pairCount, classCount := p.In[0].Shape[1], p.Out[0].Shape[1]
			q, qp := p.NewTemp(classCount, classCount), p.NewTemp(classCount)
			p.AddStep(func(c *graph.Call) error {
				for row := range c.In[0].Shape()[0] {
					probabilities := c.Output[float64](0)[row*classCount:][:classCount]
					fillCouplingMatrix(q.Values[float64](c), c.Input[float64](0)[row*pairCount:], classCount)
					solveCoupling(probabilities, q.Values[float64](c), qp.Values[float64](c))
				}
				return nil
			})
		})},
	})
}

// fillCouplingMatrix writes the matrix Q of Wu, Lin and Weng (2004), method 2. pairwise holds P(i | i or j) for i < j.
func fillCouplingMatrix(q, pairwise []float64, classCount int) {
	clear(q)
	for i := range classCount {
		for j := i + 1; j < classCount; j++ {
			r := pairwise[0]
			q[i*classCount+i] += (1 - r) * (1 - r)
			q[j*classCount+j] += r * r
			q[i*classCount+j], q[j*classCount+i] = -r*(1-r), -r*(1-r)
			pairwise = pairwise[1:]
		}
	}
}

// solveCoupling minimizes pᵀQp over probability vectors p by coordinate descent, with libsvm's stopping rule.
// qp is scratch space for Qp.
func solveCoupling(p, q, qp []float64) {
	const maxIterations = 100
	classCount := len(p)
	tolerance := 0.005 / float64(classCount)
	for i := range p {
		p[i] = 1 / float64(classCount)
	}
	multiply := func() (pqp float64) {
		for i := range qp {
			qp[i] = 0
			for j, probability := range p {
				qp[i] += q[i*classCount+j] * probability
			}
			pqp += p[i] * qp[i]
		}
		return pqp
	}
	for range maxIterations {
		pqp, residual := multiply(), 0.0
		for _, value := range qp {
			residual = max(residual, math.Abs(value-pqp))
		}
		if residual < tolerance {
			return
		}
		for i := range p {
			diagonal := q[i*classCount+i]
			delta := (pqp - qp[i]) / diagonal
			p[i] += delta
			pqp = (pqp + delta*(delta*diagonal+2*qp[i])) / ((1 + delta) * (1 + delta))
			for j := range p {
				qp[j], p[j] = (qp[j]+delta*q[i*classCount+j])/(1+delta), p[j]/(1+delta)
			}
		}
	}
}
