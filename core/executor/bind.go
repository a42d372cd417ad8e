package executor

import (
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// Binding holds the arrays that a graph runs on. Maps are keyed by variable name.
type Binding struct {
	// Options holds the pass settings, the gradient requests, and the specs of variables that have no array.
	plan.Options
	// Arrays holds arguments and auxiliary states. They are not copied, so the next step sees any later write.
	Arrays map[string]*ndarray.Array
	// GradArrays receives gradients. Bind allocates an array for each requested gradient that has none.
	GradArrays map[string]*ndarray.Array
	// MakeMissing allocates zeros for each variable that has no array. Otherwise only labels may be missing, and only
	// in inference.
	MakeMissing bool
	// Share is an executor whose arena is reused if it is large enough. Each executor's step then overwrites the
	// other's outputs, and the two must not run concurrently.
	Share *Executor
}

// PlanOptions returns the options that Bind plans with: the binding's own, and the specs of its arrays.
func (b Binding) PlanOptions() plan.Options {
	o := b.Options
	o.Optimizer, o.FloatType = "", ndarray.UnknownDType // these apply only to plans that are not run
	o.Shapes, o.DTypes, o.Storages, o.GradStorages = cloneMap(o.Shapes), cloneMap(o.DTypes), cloneMap(o.Storages), cloneMap(o.GradStorages)
	for name, array := range b.Arrays {
		o.Shapes[name], o.DTypes[name], o.Storages[name] = array.Shape(), array.DType(), array.Storage()
	}
	for name, array := range b.GradArrays {
		o.GradStorages[name] = array.Storage()
	}
	return o
}

func cloneMap[T any](m map[string]T) map[string]T {
	clone := make(map[string]T, len(m))
	maps.Copy(clone, m)
	return clone
}

// Bind plans a graph, allocates its arena, and binds each step to its arrays.
func (r *Runtime) Bind(g *graph.Graph, b Binding) (*Executor, error) {
	e := &Executor{runtime: r}
	if err := e.bind(g, b); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Executor) bind(g *graph.Graph, b Binding) (err error) {
	defer diag.Recover(&err)
	r := e.runtime
	if err := g.CheckContents(b.Arrays); err != nil {
		return err
	}
	if b, err = r.bindWeights(g, b); err != nil {
		return err
	}
	if err := b.Device.CheckHost(); err != nil {
		return err
	}
	if err := b.checkMissing(g); err != nil {
		return err
	}
	graphPlan, err := r.Plan(g, b.PlanOptions())
	if err != nil {
		return err
	}
	if err := r.CheckMemoryLimit(graphPlan.Bytes.Total); err != nil {
		return explainMemoryError(err, graphPlan)
	}
	*e = Executor{runtime: r, plan: graphPlan, arrays: cloneMap(b.Arrays), grads: map[string]*ndarray.Array{},
		placeholderLabels: map[string]bool{}}
	if err := e.bindVariables(b); err != nil {
		return err
	}
	if b.Share != nil && len(b.Share.arena.Bytes()) >= graphPlan.Bytes.Arena {
		e.arena = b.Share.arena
	} else {
		e.arena = newArena(graphPlan.Bytes.Arena, graphPlan.Options.Device)
	}
	e.recordSpecializations()
	return e.bindSteps()
}

func (b Binding) checkMissing(g *graph.Graph) error {
	if b.MakeMissing {
		return nil
	}
	optional := map[*graph.Node]bool{}
	if !slices.ContainsFunc(slices.Collect(maps.Values(b.Grads)), func(r graph.Request) bool { return r != graph.Null }) {
		for _, label := range g.Labels() {
			optional[label] = true
		}
	}
	missing := slices.DeleteFunc(g.Variables(), func(n *graph.Node) bool { return b.Arrays[n.Name] != nil || optional[n] })
	if len(missing) > 0 {
		return diag.New("missing-array", "no array was provided for %s", diag.FormatList(graph.NamesOf(missing)))
	}
	return nil
}

func explainMemoryError(err *diag.Error, graphPlan *plan.Plan) error {
	err = err.WithNote("the arena is %s, and the inputs and weights are %s", diag.Bytes(graphPlan.Bytes.Arena),
		diag.Bytes(graphPlan.Bytes.Variables))
	if len(graphPlan.Fallbacks) > 0 {
		largest := slices.MaxFunc(graphPlan.Fallbacks, func(a, b plan.Fallback) int { return a.Bytes - b.Bytes })
		return err.WithNote("%v", largest).WithHint("%s", largest.SuggestedFix)
	}
	return err.WithHint("use a smaller batch; planning alone works at any size")
}

func (e *Executor) bindVariables(b Binding) (err error) {
	for _, v := range e.plan.Variables {
		if e.arrays[v.Name] == nil {
			if e.arrays[v.Name], err = e.runtime.NewArray(v.Spec, b.Device); err != nil {
				return err
			}
			e.placeholderLabels[v.Name] = v.Label && !b.MakeMissing
		}
		e.sharedArrays = append(e.sharedArrays, e.arrays[v.Name])
		if v.Grad == nil {
			continue
		}
		grad := b.GradArrays[v.Name]
		if grad == nil {
			if grad, err = e.runtime.NewArray(v.Grad.Spec, b.Device); err != nil {
				return err
			}
		} else if !grad.Spec().Equal(v.Grad.Spec) {
			return diag.New("shape-mismatch", "the gradient array of %s was provided as %v, but %v was inferred",
				v.Name, grad.Spec(), v.Grad.Spec)
		}
		e.grads[v.Name], e.sharedArrays = grad, append(e.sharedArrays, grad)
	}
	return nil
}
