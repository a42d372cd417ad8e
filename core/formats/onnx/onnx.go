// Package onnx reads ONNX models and tensors.
//
// A model becomes a graph with one node for each ONNX node, so that it can be drawn even if it has unsupported
// operators. Planning then lowers each node to glassnet's operators. See docs/internals/onnx.md.
package onnx

import (
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/ml"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/parameters"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/rules"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Prefix starts the name of each ONNX operator in a graph.
const Prefix = lower.Prefix

// StartsModel reports whether prefix could be the first bytes of a model.
func StartsModel(prefix []byte) bool { return proto.StartsModel(prefix) }

// StartsTensor reports whether prefix could be the first bytes of a .pb tensor.
func StartsTensor(prefix []byte) bool { return proto.StartsTensor(prefix) }

// ReadTensor reads a .pb file that holds one tensor.
func ReadTensor(r io.ReaderAt, size int64) (ndarray.NamedArray, error) {
	return proto.ReadTensor(r, size)
}

// loadRules builds the table on first use, so that a program that reads no ONNX file does not pay for it.
var loadRules = sync.OnceValue(func() lower.RuleTable {
	table := lower.RuleTable{}
	rules.AddTo(table)
	ml.AddTo(table)
	return table
})

// Operators lists the ONNX operators that can be planned and run.
func Operators() []string { return slices.Sorted(maps.Keys(loadRules())) }

// Read reads a model. Its initializers become weights that carry their contents, frozen unless they are parameters.
// External data is read from the directory of name in files, which may be nil; a weight whose file is missing has
// only its shape and dtype. unused lists the declared inputs that no output depends on.
func Read(name string, r io.ReaderAt, size int64, files fs.FS) (g *graph.Graph, unused []string, err error) {
	m, err := proto.ReadModel(name, r, size, files)
	if err != nil {
		return nil, nil, diag.InFile(name, err)
	}
	g, err = lower.Import(m, name, loadRules(), parameters.Find(m.Graph, proto.ReadMetadata(r, size)))
	if err != nil {
		return nil, nil, diag.InFile(name, err)
	}
	isUsed := map[string]bool{}
	for _, n := range g.Variables() {
		isUsed[n.Name] = true
	}
	for _, input := range m.Graph.Inputs {
		if !isUsed[input.Name] {
			unused = append(unused, input.Name)
		}
	}
	return g, unused, nil
}
