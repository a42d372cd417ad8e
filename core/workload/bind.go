package workload

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// Bind reads the weights and binds the model. Inputs that have only a shape get seeded values. Any other variable
// without an array gets seeded values if fillWeights is set, and is an error otherwise.
func (w *Workload) Bind(fillWeights bool) (*Job, error) {
	if err := w.readDefaultParams(); err != nil {
		return nil, err
	}
	if err := w.Graph.CheckContents(w.binding.Arrays); err != nil {
		return nil, err
	}
	variables, err := w.resolveVariables()
	if err != nil {
		return nil, err
	}
	missing := slices.DeleteFunc(variables, func(v plan.Variable) bool { return w.binding.Arrays[v.Name] != nil })
	if err := w.checkMissingArrays(missing, fillWeights); err != nil {
		return nil, err
	}
	if len(w.flags.HeadGrad) > 0 && !w.hasGradientRequests() {
		return nil, diag.New("bad-flag", "--head-grad needs an argument that gets a gradient").WithHint("name one with --grad NAME=write")
	}
	job, err := bindJob(w.runtime, w.Graph, w.binding, w.flags.Train, w.isInput)
	if err != nil {
		return nil, err
	}
	for i, file := range w.flags.HeadGrad {
		headGrad, err := readNamedArray(w.files, file, fmt.Sprint("out:", i))
		if err != nil {
			return nil, err
		}
		job.headGrads = append(job.headGrads, headGrad)
	}
	return job, nil
}

// BindSeeded binds the plan's source graph, with its options, to seeded values. The seeds are the variable names, so
// all plans of one graph get the same values. Embedded weights keep their values.
func BindSeeded(runtime *executor.Runtime, graphPlan *plan.Plan) (*Job, error) {
	if dtype := graphPlan.Options.FloatType; dtype != ndarray.UnknownDType {
		return nil, diag.New("bad-setting", "a plan made for the dtype %v cannot be bound", dtype).
			WithHint("declare the variables' dtypes, or give them in type_dict")
	}
	b := executor.Binding{Options: graphPlan.Options, Arrays: map[string]*ndarray.Array{}}
	for _, n := range graphPlan.Source.Variables() {
		if n.Contents != nil && graphPlan.ComputesGradients() { // training mutates auxiliary states
			b.Arrays[n.Name] = n.Contents.Clone()
		} else if n.Contents != nil {
			b.Arrays[n.Name] = n.Contents
		}
	}
	roles := graphPlan.Source.Roles(graph.RoleHints{})
	return bindJob(runtime, graphPlan.Source, b, graphPlan.ComputesGradients(), func(v plan.Variable) bool { return roles[v.Name].IsData() })
}

func bindJob(runtime *executor.Runtime, g *graph.Graph, b executor.Binding, train bool, isInput func(plan.Variable) bool) (*Job, error) {
	b.MakeMissing = true
	e, err := runtime.Bind(g, b)
	if err != nil {
		return nil, err
	}
	job, ranges := &Job{Executor: e, train: train}, inferIndexRanges(e.Plan())
	for _, v := range e.Plan().Variables {
		if b.Arrays[v.Name] == nil {
			fillSeeded(e.Array(v.Name), v.Name, isInput(v), ranges[v.Name])
		}
		if train || isInput(v) {
			job.perStepArrays = append(job.perStepArrays, e.Array(v.Name))
		}
	}
	return job, nil
}

func (w *Workload) checkMissingArrays(missing []plan.Variable, fillWeights bool) error {
	var inputs, weights []string
	for _, v := range missing {
		switch {
		case w.isFlagInput[v.Name], w.hasNamedSize(v), v.Label && (!w.flags.Train || !w.hasGradientRequests()):
		case w.isInput(v):
			inputs = append(inputs, v.Name)
		default:
			weights = append(weights, v.Name)
		}
	}
	switch {
	case fillWeights:
		if len(weights) > 0 {
			w.Notes = append(w.Notes, fmt.Sprintf("seeded values are used for %s", diag.FormatCount(len(weights), "missing weight")))
		}
	case w.hasUnknownOperators(): // Runtime.Bind reports these, which is the more useful error
	case len(inputs) > 0:
		return diag.New("missing-array", "missing input values for %s", diag.FormatList(inputs)).
			WithHint("give --input %s=FILE, or --shape %[1]s=... for seeded values", inputs[0])
	case len(weights) > 0 && w.paramsFile == "":
		return diag.New("missing-array", "no weights file was found, and the model requires %s", diag.FormatList(weights)).
			At(diag.Location{File: w.flags.Model}).WithHint("give --params FILE, or --random-weights")
	case len(weights) > 0:
		err := diag.New("missing-array", "the weights file lacks %s", diag.FormatList(weights)).At(diag.Location{File: w.paramsFile})
		return w.withUnusedParamsNote(err).
			WithHint("give an input with --input NAME=FILE; --random-weights fills missing weights with seeded values")
	}
	return nil
}

func (w *Workload) hasUnknownOperators() bool {
	return w.Graph.CheckOperators(w.runtime.Registry()) != nil
}

// hasNamedSize reports whether --shape sets a named dimension of v.
func (w *Workload) hasNamedSize(v plan.Variable) bool {
	return slices.ContainsFunc(w.Graph.Variables(), func(n *graph.Node) bool {
		return n.Name == v.Name && slices.ContainsFunc(n.Dims(), func(dim string) bool { return w.isFlagInput[dim] })
	})
}

// Load opens a model and binds it on a new runtime with the default configuration.
func Load(files fs.FS, flags Flags) (*Job, error) {
	runtime, err := executor.NewRuntime(executor.Config{})
	if err != nil {
		return nil, err
	}
	w, err := Open(runtime, files, flags)
	if err != nil {
		return nil, err
	}
	return w.Bind(false)
}
