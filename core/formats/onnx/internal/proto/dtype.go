package proto

import (
	"fmt"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

// dataTypeNames is indexed by the codes of TensorProto.DataType. Supported types have ndarray's spelling.
var dataTypeNames = strings.Fields(`undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32
	uint64 complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 float4e2m1
	float8e8m0 uint2 int2`)

// DTypeCode returns the TensorProto.DataType code of dtype.
func DTypeCode(dtype ndarray.DType) int { return slices.Index(dataTypeNames, dtype.String()) }

// DTypeFromCode is the inverse of DTypeCode. The error names an element type that ndarray lacks.
func DTypeFromCode(code int) (ndarray.DType, error) {
	name := fmt.Sprint("number ", code)
	if code >= 0 && code < len(dataTypeNames) {
		name = dataTypeNames[code]
	}
	dtype, err := ndarray.ParseDType(name)
	if err != nil {
		return dtype, NewUnsupportedError("the element type %s is not supported", name)
	}
	return dtype, nil
}

// NewUnsupportedError reports valid ONNX that glassnet does not implement.
func NewUnsupportedError(format string, args ...any) *diag.Error {
	return diag.New("unsupported", format, args...)
}
