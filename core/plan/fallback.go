package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Fallback describes an operator that runs its dense kernel on dense copies of sparse arrays.
type Fallback struct {
	Node     string            `json:"node"`
	Location diag.Location     `json:"place,omitzero"`
	Op       string            `json:"op"`
	In       []ndarray.Storage `json:"in_stypes"`
	Out      []ndarray.Storage `json:"out_stypes"`
	Attrs    graph.Attrs       `json:"attrs"`
	Device   ndarray.Device    `json:"device"`
	// Bytes is the size of the dense copies.
	Bytes int `json:"bytes"`
	// Upstream names the node at which the input became sparse, if known.
	Upstream string `json:"upstream,omitempty"`
	// SuggestedFix describes a change that avoids the fallback.
	SuggestedFix string `json:"way_out,omitempty"`
}

// String formats the fallback as one log line.
func (f Fallback) String() string {
	var text strings.Builder
	if location := f.Location.String(); location != "" {
		text.WriteString(location + ": ")
	}
	fmt.Fprintf(&text, "storage fallback at %s: %s", f.Node, f.Op)
	var attrs []string
	for _, key := range slices.Sorted(maps.Keys(f.Attrs)) {
		attrs = append(attrs, key+"="+f.Attrs[key])
	}
	if len(attrs) > 0 {
		text.WriteString("(" + strings.Join(attrs, ", ") + ")")
	}
	fmt.Fprintf(&text, " has no kernel for %s on %v, so it runs on %s of dense copies",
		FormatStorageSignature(f.In, f.Out), f.Device, diag.Bytes(f.Bytes))
	if f.Upstream != "" {
		text.WriteString("; the input is sparse from " + f.Upstream + " on")
	}
	return text.String()
}

// FormatStorageSignature formats storage types as "(csr, default) → default".
func FormatStorageSignature(in, out []ndarray.Storage) string {
	return formatStorages(in) + " → " + formatStorages(out)
}

func formatStorages(storages []ndarray.Storage) string {
	names := sliceutil.Map(storages, ndarray.Storage.String)
	if len(names) == 1 {
		return names[0]
	}
	return "(" + strings.Join(names, ", ") + ")"
}
