package mxnet

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// The name prefixes of arguments and auxiliary states in a checkpoint.
const (
	ArgPrefix = "arg:"
	AuxPrefix = "aux:"
)

// TrimKindPrefix removes ArgPrefix or AuxPrefix from name.
func TrimKindPrefix(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, ArgPrefix), AuxPrefix)
}

// WriteParams writes a .params file. If every name is empty, it writes an unnamed list.
func WriteParams(destination io.Writer, arrays []ndarray.NamedArray) error {
	return paramsWriter{Writer: bufio.NewWriter(destination)}.writeArrays(arrays)
}

// WriteWeights writes the .params file of g. It prefixes the names, and uses the V3 layout if g is in NumPy mode.
func WriteWeights(destination io.Writer, g *graph.Graph, weights []ndarray.NamedArray, auxiliary map[string]bool) error {
	weights = slices.Clone(weights)
	for i, weight := range weights {
		prefix := ArgPrefix
		if auxiliary[weight.Name] {
			prefix = AuxPrefix
		}
		weights[i].Name = prefix + weight.Name
	}
	return paramsWriter{bufio.NewWriter(destination), collectFileAttrs(g)[numpyKey] != nil}.writeArrays(weights)
}

func (w paramsWriter) writeArrays(arrays []ndarray.NamedArray) error {
	w.writeFields(uint64(listMagic), uint64(0), uint64(len(arrays)))
	for _, named := range arrays {
		w.writeArray(named.Array)
	}
	if !slices.ContainsFunc(arrays, func(named ndarray.NamedArray) bool { return named.Name != "" }) {
		arrays = nil
	}
	w.writeFields(uint64(len(arrays)))
	for _, named := range arrays {
		w.writeFields(uint64(len(named.Name)), []byte(named.Name))
	}
	return w.Flush()
}

// paramsWriter ignores write errors, since bufio.Writer returns the first one from Flush.
type paramsWriter struct {
	*bufio.Writer
	isNumPyMode bool
}

func (w paramsWriter) writeFields(fields ...any) {
	for _, field := range fields {
		_ = binary.Write(w, binary.LittleEndian, field)
	}
}

func (w paramsWriter) writeShape(shape ndarray.Shape) {
	w.writeFields(int32(len(shape)))
	for _, d := range shape {
		w.writeFields(int64(d))
	}
}

func (w paramsWriter) writeArray(a *ndarray.Array) {
	if a == nil {
		w.writeFields(uint32(magicV2), int32(0), int32(0))
		return
	}
	magic := uint32(magicV2)
	if len(a.Shape()) == 0 || w.isNumPyMode {
		magic = magicV3
	}
	w.writeFields(magic, int32(a.Storage().Code()))
	if a.Storage().IsSparse() {
		w.writeShape(a.StoredValues().Shape())
	}
	w.writeShape(a.Shape())
	const cpu = 1
	w.writeFields(int32(cpu), int32(0), int32(a.DType().Code()))
	indices := [][]int64{a.Indptr(), a.Indices()}[2-a.Storage().Code():]
	for _, index := range indices {
		w.writeFields(int32(ndarray.Int64.Code()))
		w.writeShape(ndarray.Shape{len(index)})
	}
	_, _ = w.Write(a.Bytes())
	for _, index := range indices {
		_, _ = w.Write(ndarray.BytesOf(index))
	}
}
