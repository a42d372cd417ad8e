package format

import (
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/ndarray"
)

func formatShape(shape ndarray.Shape) string {
	if !shape.HasRank() {
		return "?"
	}
	if len(shape) == 0 {
		return "scalar"
	}
	dims := make([]string, len(shape))
	for i, d := range shape {
		if dims[i] = strconv.Itoa(d); d == ndarray.Unknown {
			dims[i] = "?"
		}
	}
	return strings.Join(dims, "×")
}

// BriefSpec formats the shape, and the dtype and storage type if they differ from dense float32.
func BriefSpec(spec ndarray.Spec) string {
	text := formatShape(spec.Shape)
	if spec.DType != ndarray.Float32 && spec.DType != ndarray.UnknownDType {
		text += " " + spec.DType.String()
	}
	if spec.Storage.IsSparse() {
		text += " " + spec.Storage.String()
	}
	return text
}

// FullSpec formats the shape, dtype, storage type, layout and size, omitting those that are unknown.
func FullSpec(spec ndarray.Spec) string {
	fields := []string{formatShape(spec.Shape)}
	if spec.DType != ndarray.UnknownDType {
		fields = append(fields, spec.DType.String())
	}
	if spec.Storage.IsSparse() {
		return strings.Join(append(fields, spec.Storage.String()), " · ")
	}
	if spec.Layout != ndarray.ChannelsFirst {
		fields = append(fields, spec.Layout.String())
	} else if spec.Storage == ndarray.Dense {
		fields = append(fields, "dense")
	}
	if spec.Bytes() > 0 {
		fields = append(fields, Size(spec.Bytes()))
	}
	return strings.Join(fields, " · ")
}
