package onnx_test

import (
	"bytes"
	"strings"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// message builds test models, including invalid ones that the exporter's encoders cannot produce.
type message []byte

// modelHeader is a model that has only its IR version.
var modelHeader = message{}.with(proto.ModelIRVersion, 8)

// with returns a copy of m that has one more field for each of values: an int, a string or a message.
func (m message) with(number proto.FieldNumber, values ...any) message {
	encoded := proto.Message(bytes.Clone(m))
	for _, value := range values {
		switch value := value.(type) {
		case int:
			encoded = encoded.AppendInt(number, value)
		case string:
			encoded = encoded.AppendString(number, value)
		case message:
			encoded = encoded.AppendMessage(number, proto.Message(value))
		case proto.Message:
			encoded = encoded.AppendMessage(number, value)
		}
	}
	return message(encoded)
}

// withExternalData marks a tensor as stored in the file that entries describe.
func (m message) withExternalData(entries ...any) message {
	return m.with(proto.TensorExternalData, entries...).with(proto.TensorDataLocation, proto.DataLocationExternal)
}

func splitNames(text string) []any {
	return sliceutil.Map(strings.Fields(text), func(name string) any { return name })
}

// newNode parses a signature such as "Add a b > sum".
func newNode(signature string, attributes ...any) message {
	call, outputs, _ := strings.Cut(signature, ">")
	op, inputs := splitNames(call)[0], splitNames(call)[1:]
	return message{}.with(proto.GraphNode, message{}.with(proto.NodeInput, inputs...).with(proto.NodeOutput, splitNames(outputs)...).
		with(proto.NodeOpType, op).with(proto.NodeAttribute, attributes...))
}

func newAttribute(name string, valueField proto.FieldNumber, values ...any) message {
	return message{}.with(proto.AttributeName, name).with(valueField, values...)
}

func newIntsAttribute(name string, values ...any) message {
	return newAttribute(name, proto.AttributeInts, values...)
}

func newFloatsAttribute(name string, values ...float32) message {
	return newAttribute(name, proto.AttributeFloats, string(ndarray.BytesOf(values)))
}

// newInput declares a float32 input. Each of dims is a size or a symbolic name.
func newInput(name string, dims ...any) message {
	return newTypedInput(name, proto.DTypeCode(ndarray.Float32), dims...)
}

func newTypedInput(name string, dtypeCode int, dims ...any) message {
	var shape message
	for _, dim := range dims {
		dimField := proto.DimParam
		if _, isSize := dim.(int); isSize {
			dimField = proto.DimValue
		}
		shape = shape.with(proto.ShapeDim, message{}.with(dimField, dim))
	}
	tensorType := message{}.with(proto.TensorTypeElemType, dtypeCode).with(proto.TensorTypeShape, shape)
	valueType := message{}.with(proto.TypeTensorType, tensorType)
	return message{}.with(proto.GraphInput, message{}.with(proto.ValueInfoName, name).with(proto.ValueInfoType, valueType))
}

func newOutput(name string) message {
	return message{}.with(proto.GraphOutput, message{}.with(proto.ValueInfoName, name))
}

func newTensorHeader(name string, dtype ndarray.DType, dims ...any) message {
	return message{}.with(proto.TensorDims, dims...).with(proto.TensorDataType, proto.DTypeCode(dtype)).with(proto.TensorName, name)
}

func newInitializer(tensor message) message { return message{}.with(proto.GraphInitializer, tensor) }

func newIntsInitializer(name string, values ...any) message {
	return newInitializer(newTensorHeader(name, ndarray.Int64, len(values)).with(proto.TensorInt64Data, values...))
}

// newGraph joins nodes, inputs and initializers into a graph whose last output is y.
func newGraph(parts ...message) (g message) {
	for _, part := range parts {
		g = append(g, part...)
	}
	return append(g, newOutput("y")...)
}

func newModel(opset int, parts ...message) message {
	return modelHeader.with(proto.ModelGraph, newGraph(parts...)).with(proto.ModelOpsetImport, message{}.with(proto.OpsetVersion, opset))
}
