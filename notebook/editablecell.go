package notebook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/notebook/graphcell"
	"github.com/glassnet/glassnet/notebook/output"
)

// GenerateGraphCell returns the graph of p as a graph cell, to insert below the cell that created p. If notebook
// variables hold its weights, the new cell binds the graph and copies them.
func (in *Interpreter) GenerateGraphCell(p output.PlanEvent) (string, error) {
	graphPlan, weightSources := p.Plan, in.library.FindWeightHolders(p.Plan.Source, p.Executor)
	if workload.IsForeign(graphPlan.Source) {
		var err error
		if graphPlan, weightSources, err = in.translatePlan(graphPlan, weightSources); err != nil {
			return "", err
		}
	}
	source, net, err := graphcell.FormatGraph(graphPlan.Source, in.config.Runtime.Registry(),
		findRequiredSpecs(graphPlan), in.machine.Names())
	if err != nil {
		return "", err
	}
	if len(weightSources) == 0 {
		arguments := net
		if len(p.Plan.Options.Grads) > 0 {
			arguments += ", train=True"
		}
		return fmt.Sprintf("%s\nmx.plan(%s)", source, arguments), nil
	}
	gradReq, executor := "null", net+"_executor"
	if p.Plan.ComputesGradients() {
		gradReq = "write"
	}
	return fmt.Sprintf("%s\n%s = %s.simple_bind(grad_req=%q)\n%s.adopt(%s)\n%[2]s", source, executor, net, gradReq, executor,
		strings.Join(weightSources, ", ")), nil
}

// translatePlan converts an ONNX model's plan to MXNet operators. It also returns a Python expression for the converted
// weights.
func (in *Interpreter) translatePlan(graphPlan *plan.Plan, weightSources []string) (*plan.Plan, []string, error) {
	variable := in.library.FindSymbolVariable(graphPlan.Source)
	if variable == "" {
		return nil, nil, diag.New("not-editable", "cannot copy the model's weights: its symbol is not assigned to a variable")
	}
	g, _, err := workload.LowerToMXNet(graphPlan.Source, graphPlan.Options, nil)
	if err != nil {
		return nil, nil, err
	}
	for _, n := range graphPlan.Source.Inputs(graph.RoleHints{}) {
		weightSources = append(weightSources, graphcell.FormatShapeArgument(n.Name, graphPlan.Specs.Of(n.Out(0)).Shape.String()))
	}
	translated, err := passes.Infer(g, plan.Options{Registry: graphPlan.Options.Registry})
	return translated, []string{fmt.Sprintf("%s.translate(%s)[1]", variable, strings.Join(weightSources, ", "))}, err
}

// findRequiredSpecs returns the specs that variables must declare to reproduce graphPlan.Specs: input shapes, shapes
// that cannot be inferred from those, and dtypes and storage types other than dense float32.
func findRequiredSpecs(graphPlan *plan.Plan) map[string]ndarray.Spec {
	specs, options := map[string]ndarray.Spec{}, plan.Options{
		Shapes: map[string]ndarray.Shape{}, DTypes: map[string]ndarray.DType{},
		Registry: graphPlan.Options.Registry, Machine: graphPlan.Options.Machine,
	}
	inputs := graph.NamesOf(graphPlan.Source.Inputs(graph.RoleHints{}))
	for _, v := range graphPlan.Variables {
		if slices.Contains(inputs, v.Name) {
			options.Shapes[v.Name], options.DTypes[v.Name] = v.Spec.Shape, v.Spec.DType
		}
	}
	inferred, _ := passes.Infer(graphPlan.Source, options) // running the new cell reports any error
	for i, v := range graphPlan.Variables[:min(len(graphPlan.Variables), len(inferred.Variables))] {
		spec, isInput, inferredSpec := ndarray.UnknownSpec(), options.Shapes[v.Name] != nil, inferred.Variables[i].Spec
		if isInput || !inferredSpec.Shape.Equal(v.Spec.Shape) {
			spec.Shape = v.Spec.Shape
		}
		if v.Spec.DType != inferredSpec.DType || isInput && v.Spec.DType != ndarray.Float32 {
			spec.DType = v.Spec.DType
		}
		if v.Spec.Storage.IsSparse() {
			spec.Storage = v.Spec.Storage
		}
		if len(graph.Declare(spec)) > 0 {
			specs[v.Name] = spec
		}
	}
	return specs
}
