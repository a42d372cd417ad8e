package fusion

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elementwise"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

const (
	chainName = "_fused_chain"
	// maxChainLength keeps matching linear in the size of the graph.
	maxChainLength = 16
)

func registerChain(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: chainName, Variadic: true, Internal: true,
		Doc:     "Runs the elementwise operators that it holds in one pass. Its inputs are their variables, in order.",
		InPlace: graph.Always(graph.Alias{In: 0}, graph.Alias{In: 1}, graph.Alias{In: 2}), Layouts: opbuild.AnyLayout,
		BatchSplit: opbuild.SplitUnbroadcastInputs, Dense: graph.Kernels{Float32: opbuild.NewKernel(emitChain)},
	})
}

// matchChain extends a chain backward from its last node, while its inputs fit in one elementwise loop.
func matchChain(m graph.Matcher, n *graph.Node) *graph.Fusion {
	result := *m.Specs().Of(n.Out(0))
	isChainable := func(n *graph.Node) bool {
		return !n.IsVariable() && n.Op.Elementwise != nil && result.DType == ndarray.Float32 &&
			getShape(m, n.Out(0)).Equal(result.Shape) &&
			hasOneFloatType(m, n) && n.Op.Elementwise.IsChainable(n) && !m.IsWeight(n.Out(0))
	}
	if !isChainable(n) {
		return nil
	}
	members := []*graph.Node{n}
	for len(members) < maxChainLength {
		i := slices.IndexFunc(members[0].Inputs, func(v graph.Value) bool { return m.SoleConsumer(v) != nil && isChainable(v.Node) })
		if i < 0 {
			break
		}
		longer := slices.Insert(slices.Clone(members), 0, members[0].Inputs[i].Node)
		if len(listChainInputs(longer)) >= elemfunc.MaxArrays {
			break
		}
		members = longer
	}
	if len(members) < 2 {
		return nil
	}
	return &graph.Fusion{Members: members, Replace: replaceBy(chainName, nil, listChainInputs(members)...)}
}

// listChainInputs lists a chain's external inputs, in the order of its subgraph's variables.
func listChainInputs(members []*graph.Node) []graph.Value {
	var inputs []graph.Value
	var visit func(index int)
	visit = func(index int) {
		for _, v := range members[index].Inputs {
			if index > 0 && v.Node == members[index-1] {
				visit(index - 1)
			} else if !slices.Contains(inputs, v) {
				inputs = append(inputs, v)
			}
		}
	}
	visit(len(members) - 1)
	return inputs
}

// chainOp is one operator of a chain. Each operand is the index of a chain input, or one of the two constants below.
type chainOp struct {
	vector   func(v elemfunc.Vectors)
	operands [elemfunc.MaxArrays - 1]int
	scalar   []float32
}

const (
	accumulatorOperand = elemfunc.MaxArrays - 1 + iota
	scalarOperand
)

func listChainOps(chain *graph.Graph) []chainOp {
	variables := chain.Variables()
	var chainOps []chainOp
	for _, n := range chain.Nodes {
		if n.IsVariable() {
			continue
		}
		f, inputs := n.Op.Elementwise.(elementwise.Rule)(n)
		l := chainOp{vector: f.Vector}
		for k := range l.operands {
			switch i := inputs[min(k, len(inputs)-1)]; {
			case i == elementwise.ScalarOperand:
				l.operands[k], l.scalar = scalarOperand, []float32{float32(elementwise.GetScalar(n))}
			case n.Inputs[i].Node.IsVariable():
				l.operands[k] = slices.Index(variables, n.Inputs[i].Node)
			default:
				l.operands[k] = accumulatorOperand
			}
		}
		chainOps = append(chainOps, l)
	}
	return chainOps
}

// emitChain keeps the accumulator in the loop's scratch buffer, since the output may alias an input that a later
// operator reads. The chain therefore always runs as vector code.
func emitChain(p *opbuild.Program) {
	chainOps, operands := listChainOps(p.Node.Subgraphs[0]), make([]opbuild.View, len(p.In))
	for i := range operands {
		operands[i] = p.Input(i)
	}
	p.EmitElementwise(elemfunc.Func{}.WithScratchVector(func(v elemfunc.Vectors) {
		sources := [...][]float32{v.A, v.B, v.C, accumulatorOperand: v.Scratch, scalarOperand: nil}
		for i := range chainOps {
			l, dst := &chainOps[i], v.Scratch
			if sources[scalarOperand] = l.scalar; i == len(chainOps)-1 {
				dst = v.Dst
			}
			l.vector(elemfunc.Vectors{Machine: v.Machine, Dst: dst, A: sources[l.operands[0]], B: sources[l.operands[1]],
				C: sources[l.operands[2]]})
		}
	}), p.Output(0), operands...)
}
