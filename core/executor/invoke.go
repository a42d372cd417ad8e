package executor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// Invocation is one operator applied to arrays.
type Invocation struct {
	Op    *graph.Op
	Attrs graph.Attrs
	In    []*ndarray.Array
	// Out, if given, receives the visible outputs. It may hold the inputs themselves.
	Out []*ndarray.Array
	// Device applies to an operator without inputs. Other operators run on the device of their first input.
	Device ndarray.Device
	// Train selects training behaviour: batch statistics and dropout.
	Train bool
	// Location is the source line, for errors and events.
	Location diag.Location
}

// Invoke starts one operator, and returns its visible outputs immediately. Their specs are final, but the caller must
// Wait before reading them. Invoke returns attribute and shape errors, and Wait returns the others.
func (r *Runtime) Invoke(call Invocation) (outputs []*ndarray.Array, err error) {
	defer diag.Recover(&err)
	if len(call.In) > 0 {
		call.Device = call.In[0].Device()
	}
	request, known := r.inferenceCache.find(&call)
	if !known {
		n, specs, err := call.buildNode()
		if err != nil {
			return nil, err
		}
		if n.Op.Dynamic || n.Op.Expand != nil && n.Op.Expand(graph.NewBuilder(r.config.Registry, n, n.Name), n) != nil {
			return r.invokeAsGraph(call, n)
		}
		if request, err = call.inferCompileRequest(n, specs); err != nil {
			return nil, err
		}
		r.inferenceCache.add(&call, request)
	}
	call.assignRequests(&request)
	compiled, err := dispatch.Compile(r.config.Machine, r.config.Cache, request)
	if err != nil {
		return nil, err
	}
	if outputs, err = r.submitCompiled(call, request, compiled); err != nil {
		return nil, request.Node.WrapError(err)
	}
	return outputs, nil
}

// buildNode returns a node whose inputs are variables with the specs of call.In.
func (call Invocation) buildNode() (*graph.Node, graph.Specs, error) {
	specs, inputs := graph.Specs{}, make([]graph.Value, len(call.In))
	for i, array := range call.In {
		inputs[i] = graph.NewVariable(graph.Draft{Name: fmt.Sprint("argument ", i+1)}).Out(0)
		*specs.Of(inputs[i]) = array.Spec()
	}
	n, err := call.Op.New(graph.Draft{Name: call.Op.Name, Attrs: call.Attrs, Inputs: inputs, Location: call.Location})
	switch {
	case err != nil:
		return nil, nil, err
	case len(n.Inputs) > len(call.In):
		return nil, nil, n.WrapError(diag.New("bad-inputs", "the operator takes %s (%s), but got %d",
			diag.FormatCount(len(n.Inputs), "array"), diag.FormatList(n.InputNames()), len(call.In)))
	case call.Out != nil && len(call.Out) != len(n.Visible()):
		return nil, nil, n.WrapError(diag.New("bad-inputs", "the operator has %s, but out holds %s",
			diag.FormatCount(len(n.Visible()), "output"), diag.FormatCount(len(call.Out), "array")))
	}
	return n, specs, nil
}

// inferCompileRequest infers the outputs' specs.
func (call Invocation) inferCompileRequest(n *graph.Node, specs graph.Specs) (dispatch.CompileRequest, error) {
	for i, array := range call.Out {
		*specs.Of(n.Out(i)) = array.Spec()
	}
	nodes := []*graph.Node{n}
	if err := specs.InferShapes(nodes); err != nil {
		return dispatch.CompileRequest{}, err
	}
	if err := specs.InferTypes(nodes); err != nil {
		return dispatch.CompileRequest{}, err
	}
	// Train tells the kernel that weights may change between calls.
	request := dispatch.CompileRequest{Node: n, In: specs.Inputs(n), Out: specs.Outputs(n), Train: true}
	storages := ndarray.StoragesOf(request.Out)
	graph.InferStorage(n, ndarray.StoragesOf(request.In), storages)
	for i := range request.Out {
		if request.Out[i].Storage == ndarray.UnknownStorage {
			request.Out[i].Storage = storages[i]
		}
		if err := request.Out[i].Check(); err != nil {
			return request, n.WrapError(err)
		}
	}
	return request, nil
}

// assignRequests sets the write request of each output.
func (call Invocation) assignRequests(request *dispatch.CompileRequest) {
	n := request.Node
	request.Requests = make([]graph.Request, len(request.Out))
	for i := range n.Visible() {
		request.Requests[i] = graph.Write
	}
	for i, out := range call.Out {
		for k, in := range call.In {
			if !n.UsesOnlySpec(k) && mayOverlap(in, out) {
				request.Requests[i] = graph.InPlace
				request.Overlapped = request.Overlapped || !mayOverwrite(n, k, i, in, out) || slices.Index(call.In, in) != k
			}
		}
	}
}

// mayOverlap does not read a sparse array's data pointer, since an earlier call may be resizing it.
func mayOverlap(a, b *ndarray.Array) bool {
	if a.Storage().IsSparse() || b.Storage().IsSparse() {
		return a.Memory() == b.Memory()
	}
	return ndarray.Overlaps(a, b)
}

func mayOverwrite(n *graph.Node, input, output int, in, out *ndarray.Array) bool {
	same := in == out || in.Storage() == ndarray.Dense && out.Storage() == ndarray.Dense && ndarray.SameBuffer(in, out)
	return same && slices.ContainsFunc(n.Aliases(), func(a graph.Alias) bool { return a.In == input && a.Out == output })
}

func (r *Runtime) submitCompiled(call Invocation, request dispatch.CompileRequest, compiled *dispatch.CompiledOp) ([]*ndarray.Array, error) {
	n := request.Node
	if err := r.CheckMemoryLimit(compiled.TempBytes); err != nil {
		return nil, err.WithNote("dense copies of sparse arrays account for %s", diag.Bytes(compiled.BytesFor(dispatch.ForStorage)))
	}
	step := instruction{}
	var err error
	if compiled.Dispatch == graph.FallbackDispatch {
		event := Event{Fallback: passes.DescribeFallback(n, request.In, request.Out, compiled, call.Device)}
		event.Upstream = call.findSparseOrigin()
		if step.fallback, err = r.registerEvent(event); err != nil {
			return nil, err
		}
	}
	visible := len(n.Visible())
	out := append(slices.Clone(call.Out), make([]*ndarray.Array, len(request.Out)-len(call.Out))...)
	for i := len(call.Out); i < visible; i++ {
		if out[i], err = r.NewArray(request.Out[i], call.Device); err != nil {
			return nil, err
		}
		if out[i].Storage().IsSparse() {
			out[i].SparseOrigin = call.findSparseOrigin()
		}
	}
	j := asyncCall{reads: call.In, writes: slices.Clone(out[:visible]), hasNewOutputs: call.Out == nil && len(n.Op.Mutates) == 0}
	for _, i := range n.Op.Mutates {
		if i < len(call.In) {
			j.writes = append(j.writes, call.In[i])
		}
	}
	mode := graph.Mode{Train: call.Train}
	var temp []byte
	for _, resource := range compiled.Resources(call.Device) {
		if resource != graph.TempSpace {
			mode.Seed = r.nextSeed()
		} else if compiled.TempBytes > 0 {
			j.temp, temp = r.acquireTemp(compiled.TempBytes)
		}
	}
	if step.bound, err = compiled.Bind(call.In, out, temp, nil); err != nil {
		return nil, err
	}
	j.run = func() error { return step.run(mode) }
	r.submit(j)
	return out[:visible], nil
}

// findSparseOrigin returns the SparseOrigin of the first sparse input, or this call's name if there is none.
func (call Invocation) findSparseOrigin() string {
	for _, array := range call.In {
		if array.Storage().IsSparse() {
			return array.SparseOrigin
		}
	}
	if location := call.Location.String(); location != "" {
		return call.Op.Name + " (" + location + ")"
	}
	return call.Op.Name
}

// invokeAsGraph runs a composite node, or one with data-dependent shapes, through an executor.
func (r *Runtime) invokeAsGraph(call Invocation, n *graph.Node) ([]*ndarray.Array, error) {
	binding := Binding{Arrays: map[string]*ndarray.Array{}, Options: plan.Options{Device: call.Device}}
	for i, array := range call.In {
		binding.Arrays[n.Inputs[i].Name()] = array
	}
	e, err := r.Bind(graph.New(n.Visible()...), binding)
	if err != nil {
		return nil, err
	}
	if err := e.Forward(context.Background(), call.Train); err != nil {
		return nil, err
	}
	outputs := slices.Clone(e.Outputs())
	for i, result := range outputs {
		if call.Out == nil {
			outputs[i] = result.Clone()
		} else if err := r.Copy(call.Out[i], result, call.Location); err != nil {
			return nil, err
		} else {
			outputs[i] = call.Out[i]
		}
	}
	return outputs, nil
}

// Copy asynchronously overwrites dst with src, converting the dtype and the storage type. A change of storage type is
// logged as an event; cast_storage converts without one.
func (r *Runtime) Copy(dst, src *ndarray.Array, location diag.Location) error {
	if !dst.Shape().Equal(src.Shape()) {
		return diag.New("shape-mismatch", "an array of shape %v cannot be copied into one of shape %v",
			src.Shape(), dst.Shape()).At(location)
	}
	var event *eventCounter
	if dst.Storage() != src.Storage() {
		from := src.Device()
		var err error
		if event, err = r.registerEvent(Event{From: &from, Fallback: plan.Fallback{
			Node: "copy", Op: "copyto", Location: location, Device: dst.Device(), Bytes: dst.Spec().Bytes(),
			In: []ndarray.Storage{src.Storage()}, Out: []ndarray.Storage{dst.Storage()}, Attrs: graph.Attrs{},
			SuggestedFix: fmt.Sprintf("store both arrays as %v, or convert once with cast_storage", src.Storage()),
		}}); err != nil {
			return err
		}
	}
	r.submit(asyncCall{reads: []*ndarray.Array{src}, writes: []*ndarray.Array{dst}, run: func() error {
		if event != nil {
			defer event.record(time.Now())
		}
		if dst != src && mayOverlap(dst, src) {
			return ndarray.Copy(dst, src.Clone())
		}
		return ndarray.Copy(dst, src)
	}})
	return nil
}
