// Package dispatch compiles one node for operands of known specs, and binds the result to arrays. It inserts the
// conversions of request, storage type, dtype and layout that the operator's kernel needs, and caches primitives.
package dispatch

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
)

// CompileRequest describes one node and the specs of its operands.
type CompileRequest struct {
	Node     *graph.Node
	In, Out  []ndarray.Spec
	Requests []graph.Request
	// Layout is the layout to compute in, if the node's kernels support both.
	Layout ndarray.Layout
	// Train and DisableWinograd are as in graph.Signature.
	Train, DisableWinograd bool
	// IsConstantInput reports whether an input seldom changes, so that a packed copy is worth keeping. Nil means none.
	IsConstantInput func(input int) bool
	// Overlapped means that an InPlace or Add output overlaps an input, and no alias of the operator permits that.
	Overlapped bool
	// Fallback selects the dense kernel even if the operator has a sparse one for the operands.
	Fallback bool
}

// CompiledOp is a node's primitive, with the conversion chain between it and each operand.
type CompiledOp struct {
	// Kernel names the selected algorithm, if the operator has several.
	Kernel string
	// Key is the primitive's key in the cache.
	Key      string
	Dispatch graph.Dispatch
	// TempBytes is all the temp space that a run needs, the temporaries of Conversions included.
	TempBytes int
	// Conversions lists the temporaries through which operands pass.
	Conversions []Conversion
	// PersistentPacking is the packing whose result persists between runs, or nil. CompiledOps with equal keys share it.
	PersistentPacking *graph.Packing

	machine      *kernels.Machine
	node         *graph.Node
	primitive    *graph.Primitive // nil when there is nothing to compute
	in, out      []conversionChain
	packedOffset int
}

// Conversion is one temporary between a caller's array and the kernel.
type Conversion struct {
	Cause  Cause
	Output bool
	Index  int
	// Outer is the spec on the caller's side, and Inner that of the temporary.
	Outer, Inner ndarray.Spec
}

// Cause is the reason for a temporary.
type Cause uint8

// The causes.
const (
	ForRequest Cause = iota // the request is add or null, or the kernel cannot overwrite its input
	ForStorage
	ForDType
	ForLayout
)

// conversionChain is the sequence of temporaries between a caller's array and the kernel.
type conversionChain struct {
	steps         []conversionStep
	physicalShape ndarray.Shape // the shape that the kernel sees, or nil if it equals the logical shape
	request       graph.Request
	isOmitted     bool
}

type conversionStep struct {
	spec   ndarray.Spec
	offset int // in temp space; a sparse temporary is allocated separately, since its size varies
}

// Compile selects a kernel for t and plans its conversions. It allocates no tensor-sized memory. cache may be nil.
func Compile(m *kernels.Machine, cache *Cache, t CompileRequest) (*CompiledOp, error) {
	r, err := compileNode(m, cache, t)
	if err != nil {
		return nil, t.Node.WrapError(err)
	}
	return r, nil
}

func compileNode(m *kernels.Machine, cache *Cache, t CompileRequest) (*CompiledOp, error) {
	n := t.Node
	if n.Op.Layouts != nil && n.Op.Layouts.Native {
		t.Layout = ndarray.ChannelsLast
	}
	r := &CompiledOp{machine: m, node: n, in: make([]conversionChain, len(t.In)), out: make([]conversionChain, len(t.Out))}
	outStorage := ndarray.StoragesOf(t.Out)
	var table graph.Kernels
	r.Dispatch, table = graph.InferStorage(n, ndarray.StoragesOf(t.In), outStorage)
	if t.Fallback && r.Dispatch == graph.SparseDispatch {
		r.Dispatch, table = graph.FallbackDispatch, n.Op.Dense
	}
	if t.isNoOp() {
		return r, nil
	}
	if table.Int64When != nil && !table.Int64When(n) {
		table.Int64 = nil
	}
	sourceDType := t.inferSourceDType()
	kernel, dtype, err := selectKernel(table, t.inferComputeDType(sourceDType))
	if err != nil {
		return nil, err
	}
	getKernelSpec := func(spec ndarray.Spec, storage ndarray.Storage, isIndex, isImage bool) ndarray.Spec {
		if spec.Storage = storage; r.Dispatch != graph.SparseDispatch {
			spec.Storage = ndarray.Dense
		}
		if isIndex {
			spec.DType = ndarray.Int64
		} else if dtype != ndarray.UnknownDType {
			spec.DType = dtype
		}
		if spec.Layout = ndarray.ChannelsFirst; isImage {
			spec.Layout = t.Layout
		}
		return spec
	}
	in, out := make([]ndarray.Spec, len(t.In)), make([]ndarray.Spec, len(t.Out))
	for i, spec := range t.In {
		in[i] = getKernelSpec(spec, spec.Storage, n.IsIndex(i), n.IsImage(i))
	}
	for i, spec := range t.Out {
		out[i] = getKernelSpec(spec, outStorage[i], n.IsIndexOutput(i), n.IsImageOutput(i))
	}
	sig := &graph.Signature{
		Node: n, In: toPhysicalSpecs(in), Out: toPhysicalSpecs(out), Requests: slices.Clone(t.Requests), Layout: t.Layout,
		Train: t.Train, DisableWinograd: t.DisableWinograd, Machine: m,
	}
	if dtype != ndarray.UnknownDType && dtype != sourceDType {
		sig.SourceDType = sourceDType
	}
	for i, request := range t.Requests {
		kernelAccumulates := r.Dispatch == graph.DenseDispatch && slices.Contains(n.Op.AddToOutputs, i) &&
			hasSameRepresentation(t.Out[i], out[i]) && !t.Overlapped
		if request == graph.Add && !kernelAccumulates || request == graph.InPlace &&
			(t.Overlapped || !hasSameRepresentation(t.Out[i], out[i])) {
			sig.Requests[i] = graph.Write
		}
	}
	r.Key = CacheKey(sig)
	if r.primitive, err = cache.getOrBuild(r.Key, sig, kernel); err != nil {
		return nil, err
	}
	r.Kernel, r.TempBytes = r.primitive.Name, ndarray.Align(r.primitive.TempBytes)
	r.planPacking(t)
	for i := range in {
		if !n.UsesOnlySpec(i) && !slices.Contains(n.Op.Labels, i) {
			r.in[i] = r.planConversions(conversionChain{}, Conversion{Index: i}, t.In[i], in[i])
		}
	}
	for i := range out {
		r.out[i] = r.planOutput(t, i, out[i], sig.Requests[i])
	}
	return r, nil
}

// isNoOp reports whether running the node would have no effect.
func (t CompileRequest) isNoOp() bool {
	for i, request := range t.Requests {
		if request != graph.Null && t.Out[i].Shape.Size() != 0 {
			return false
		}
	}
	return len(t.Node.Op.Mutates) == 0 || t.In[0].Shape.Size() == 0
}

// isValueInput reports whether the kernel computes with the elements of input i.
func (t CompileRequest) isValueInput(i int) bool {
	return !t.Node.IsIndex(i) && !t.Node.UsesOnlySpec(i) && !t.Node.IsLabel(i)
}

// inferSourceDType returns the promoted dtype of the value inputs, or the output's dtype if there are none.
func (t CompileRequest) inferSourceDType() ndarray.DType {
	dtype := ndarray.UnknownDType
	for i, spec := range t.In {
		if t.isValueInput(i) {
			dtype = ndarray.PromoteDTypes(dtype, spec.DType)
		}
	}
	return cmp.Or(dtype, t.Out[0].DType)
}

// inferComputeDType widens source to the dtype of a float result, and to float64 if float32 would round an integer input.
func (t CompileRequest) inferComputeDType(source ndarray.DType) ndarray.DType {
	dtype := source
	if result := t.Out[0].DType; result.IsFloat() && !t.Node.IsIndexOutput(0) {
		dtype = ndarray.PromoteDTypes(dtype, result)
	}
	for i, spec := range t.In {
		if dtype.IsFloat() && t.isValueInput(i) && (spec.DType == ndarray.Int32 || spec.DType == ndarray.Int64) {
			return ndarray.Float64
		}
	}
	return dtype
}

// selectKernel returns the kernel for dtype and the dtype that it computes in, which is unknown for table.Any.
func selectKernel(table graph.Kernels, dtype ndarray.DType) (graph.Kernel, ndarray.DType, error) {
	switch {
	case table.Any != nil:
		return table.Any, ndarray.UnknownDType, nil
	case !dtype.IsFloat() && table.Int64 != nil:
		return table.Int64, ndarray.Int64, nil
	case (dtype == ndarray.Float32 || dtype == ndarray.Float16) && table.Float32 != nil:
		return table.Float32, ndarray.Float32, nil
	case table.Float64 != nil:
		return table.Float64, ndarray.Float64, nil
	}
	return nil, dtype, diag.New("no-kernel", "the operator has no kernel for dense %v arrays", dtype)
}

func (r *CompiledOp) planPacking(t CompileRequest) {
	switch packing := r.primitive.Packing; {
	case packing == nil:
	case t.IsConstantInput != nil && !slices.ContainsFunc(packing.Inputs, func(i int) bool { return !t.IsConstantInput(i) }):
		r.PersistentPacking = packing
	default:
		r.packedOffset = r.TempBytes
		r.TempBytes += ndarray.Align(packing.Bytes)
	}
}

func (r *CompiledOp) planOutput(t CompileRequest, i int, kernelSpec ndarray.Spec, kernelRequest graph.Request) conversionChain {
	conversions, actual, operand := conversionChain{request: t.Requests[i]}, t.Out[i], Conversion{Output: true, Index: i}
	switch conversions.request {
	case graph.Null:
		if conversions.isOmitted = r.primitive.SkipsNull; conversions.isOmitted {
			return conversions
		}
		actual = kernelSpec
		actual.Layout = actual.Layout.Canonicalize(actual.Shape)
		r.addConversion(&conversions, operand, ForRequest, actual, actual)
	case graph.Add:
		if kernelRequest != graph.Add {
			r.addConversion(&conversions, operand, ForRequest, actual, actual)
		}
	case graph.InPlace:
		if (t.Overlapped || !r.primitive.InPlace) && hasSameRepresentation(actual, kernelSpec) {
			r.addConversion(&conversions, operand, ForRequest, actual, actual)
		}
	}
	return r.planConversions(conversions, operand, actual, kernelSpec)
}

// planConversions converts one property per step, since only such casts run without allocating.
func (r *CompiledOp) planConversions(conversions conversionChain, operand Conversion, current, kernelSpec ndarray.Spec) conversionChain {
	convert := func(cause Cause, storage ndarray.Storage, dtype ndarray.DType, layout ndarray.Layout) {
		if next := (ndarray.Spec{Shape: current.Shape, DType: dtype, Storage: storage, Layout: layout}); !next.Equal(current) {
			r.addConversion(&conversions, operand, cause, current, next)
			current = next
		}
	}
	convert(ForStorage, kernelSpec.Storage, current.DType, current.Layout)
	convert(ForDType, current.Storage, kernelSpec.DType, current.Layout)
	convert(ForLayout, current.Storage, current.DType, kernelSpec.Layout.Canonicalize(current.Shape))
	if kernelSpec.Layout != ndarray.ChannelsFirst {
		conversions.physicalShape = kernelSpec.Layout.Physical(kernelSpec.Shape)
	}
	return conversions
}

func (r *CompiledOp) addConversion(conversions *conversionChain, operand Conversion, cause Cause, outer, inner ndarray.Spec) {
	operand.Cause, operand.Outer, operand.Inner = cause, outer, inner
	r.Conversions = append(r.Conversions, operand)
	conversions.steps = append(conversions.steps, conversionStep{inner, r.TempBytes})
	if inner.Storage == ndarray.Dense {
		r.TempBytes += ndarray.Align(inner.Bytes())
	}
}

// Resources lists the resources that the operator requests, plus temp space if the kernel or a conversion needs it.
// Plans and imperative calls both use it.
func (r *CompiledOp) Resources(device ndarray.Device) []graph.Resource {
	resources := r.node.Resources(device, r.Dispatch)
	if (r.TempBytes > 0 || r.Dispatch == graph.FallbackDispatch) && !slices.Contains(resources, graph.TempSpace) {
		return append(slices.Clip(resources), graph.TempSpace)
	}
	return resources
}

// WritesTemporary reports whether the kernel writes an output to a temporary, so that the caller's array changes only
// after the kernel has read all its inputs.
func (r *CompiledOp) WritesTemporary(output int) bool { return len(r.out[output].steps) > 0 }

// RunsInPlace reports whether the kernel was prepared to write an output over the input of one of its aliases.
func (r *CompiledOp) RunsInPlace(output int) bool {
	return r.out[output].request == graph.InPlace && r.primitive.InPlace
}

// BytesFor returns the total size of the dense temporaries with the given cause.
func (r *CompiledOp) BytesFor(cause Cause) int {
	bytes := 0
	for _, conversion := range r.Conversions {
		if conversion.Cause == cause && conversion.Inner.Storage == ndarray.Dense {
			bytes += conversion.Inner.Bytes()
		}
	}
	return bytes
}

// hasSameRepresentation reports whether an array of spec actual needs no conversion to kernelSpec.
func hasSameRepresentation(actual, kernelSpec ndarray.Spec) bool {
	kernelSpec.Layout = kernelSpec.Layout.Canonicalize(kernelSpec.Shape)
	return actual.Equal(kernelSpec)
}

func toPhysicalSpecs(specs []ndarray.Spec) []ndarray.Spec {
	specs = slices.Clone(specs)
	for i, spec := range specs {
		specs[i].Shape, specs[i].Layout = spec.Layout.Physical(spec.Shape), ndarray.ChannelsFirst
	}
	return specs
}
