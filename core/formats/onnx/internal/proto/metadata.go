package proto

import (
	"io"
	"regexp"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// RoleKey is the metadata key under which an initializer that glassnet wrote has its graph.Role.
const RoleKey = "glassnet.role"

// The metadata keys of PyTorch's default exporter.
const (
	signatureKey  = "pkg.torch.export.ExportedProgram.graph_signature"
	foldedFromKey = "pkg.onnxscript.optimizer.folded_from"
)

// maxMetadataBytes accommodates the signature of a model with hundreds of thousands of parameters.
const maxMetadataBytes = 64 << 20

var (
	signatureEntry = regexp.MustCompile(`\b(PARAMETER|BUFFER|CONSTANT_TENSOR)\b.*?target='([^']*)'`)
	quotedName     = regexp.MustCompile(`'([^']*)'`)
)

// Metadata holds what a model's exporter recorded about the initializers.
type Metadata struct {
	Producer string
	// IsParameter holds each tensor whose role is recorded: true for a parameter, false for a buffer or a constant.
	IsParameter map[string]bool
	// HasSignature means that IsParameter has all parameters of the original model.
	HasSignature bool
	// FoldedFrom lists the values from which constant folding computed an initializer.
	FoldedFrom map[string][]string
}

// ReadMetadata returns as much as it can decode. Metadata is optional, so malformed entries do not invalidate a model.
func ReadMetadata(file io.ReaderAt, size int64) Metadata {
	r := &wireReader{file: file, size: size}
	m := Metadata{IsParameter: map[string]bool{}, FoldedFrom: map[string][]string{}}
	for f := range r.fields(r.rootMessage()) {
		switch f.number {
		case ModelProducerName:
			m.Producer = r.readString(f)
		case ModelGraph:
			m.readGraph(r, f)
		}
	}
	return m
}

func (m *Metadata) readGraph(r *wireReader, message field) {
	for _, entry := range signatureEntry.FindAllStringSubmatch(r.findMetadataValue(message, GraphMetadataProps, signatureKey), -1) {
		m.IsParameter[entry[2]], m.HasSignature = entry[1] == "PARAMETER", true
	}
	for f := range r.fields(message) {
		switch f.number {
		case GraphInitializer:
			if role := r.findMetadataValue(f, TensorMetadataProps, RoleKey); role != "" {
				m.IsParameter[r.findString(f, TensorName)] = role == graph.RoleParameter.String()
			}
		case GraphInput, GraphValueInfo:
			if sources := r.findMetadataValue(f, ValueInfoMetadataProps, foldedFromKey); sources != "" {
				m.FoldedFrom[r.findString(f, ValueInfoName)] = sliceutil.Map(quotedName.FindAllString(sources, -1),
					func(quoted string) string {
						return strings.Trim(quoted, "'")
					})
			}
		}
	}
}

// findMetadataValue looks key up in the metadata_props field of message, which has the given number. It returns "" if absent.
func (r *wireReader) findMetadataValue(message field, number FieldNumber, key string) string {
	for entry := range r.fields(message) {
		if entry.number != number {
			continue
		}
		if value, _ := r.findField(entry, EntryValue); r.findString(entry, EntryKey) == key && value.length() <= maxMetadataBytes {
			return r.readLongString(value)
		}
	}
	return ""
}
