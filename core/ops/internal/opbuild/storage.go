package opbuild

import (
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// StorageCase is one entry in an operator's table of sparse kernels.
type StorageCase struct {
	// pattern has one letter per input, then ">", then one per output: d is dense, r is row_sparse and c is csr.
	// An uppercase input also matches a variable with no declared storage type.
	pattern   string
	condition func(n *graph.Node) bool // nil matches every node
	kernels   graph.Kernels
}

// NewSparseRule returns a rule that selects the first case that matches the inputs and every known output.
func NewSparseRule(groups ...[]StorageCase) graph.SparseRule {
	table := slices.Concat(groups...)
	return func(n *graph.Node, in, out []ndarray.Storage) (graph.Kernels, bool) {
		for _, c := range table {
			inputs, outputs, _ := strings.Cut(c.pattern, ">")
			if matchesStorages(inputs, in, false) && matchesStorages(outputs, out, true) && (c.condition == nil || c.condition(n)) {
				assignStorages(inputs, in)
				assignStorages(outputs, out)
				return c.kernels, true
			}
		}
		return graph.Kernels{}, false
	}
}

func parseStorage(letter byte) ndarray.Storage {
	return ndarray.Storage(strings.IndexByte("drc", letter|0x20) + 1)
}

func matchesStorages(letters string, known []ndarray.Storage, isOutput bool) bool {
	if len(letters) != len(known) {
		return false
	}
	for i, storage := range known {
		acceptsUnknown := isOutput || letters[i] < 'a' || letters[i] == 'd'
		if storage != parseStorage(letters[i]) && (storage != ndarray.UnknownStorage || !acceptsUnknown) {
			return false
		}
	}
	return true
}

func assignStorages(letters string, storages []ndarray.Storage) {
	for i := range storages {
		storages[i] = parseStorage(letters[i])
	}
}

// NewStoragePreservingRule returns the sparse rule of a unary operator that maps zero to zero.
func NewStoragePreservingRule(kernels graph.Kernels) graph.SparseRule {
	return NewSparseRule(ParseCases("r>r c>c", kernels))
}

// RestrictCases limits the cases of group to the nodes that satisfy condition.
func RestrictCases(condition func(n *graph.Node) bool, group []StorageCase) []StorageCase {
	for i := range group {
		group[i].condition = condition
	}
	return group
}

// ParseCases returns one case with kernels for each of the space-separated patterns.
func ParseCases(patterns string, kernels graph.Kernels) []StorageCase {
	var cases []StorageCase
	for pattern := range strings.FieldsSeq(patterns) {
		cases = append(cases, StorageCase{pattern: pattern, kernels: kernels})
	}
	return cases
}

// AllHaveStorage reports whether every element of storages equals storage.
func AllHaveStorage(storage ndarray.Storage, storages []ndarray.Storage) bool {
	return !slices.ContainsFunc(storages, func(other ndarray.Storage) bool { return other != storage })
}

// UnifyOutputStorage sets an unknown out[0] to storage, and reports whether out[0] then equals storage.
func UnifyOutputStorage(out []ndarray.Storage, storage ndarray.Storage) bool {
	if out[0] == ndarray.UnknownStorage {
		out[0] = storage
	}
	return out[0] == storage
}
