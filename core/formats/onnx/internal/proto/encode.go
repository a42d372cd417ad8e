package proto

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Message is an encoded sequence of protobuf fields. Like append, its methods may reuse the receiver's storage.
type Message []byte

func (m Message) AppendInt(number FieldNumber, value int) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, number, protowire.VarintType), uint64(value))
}

// appendHeader appends the tag and the length of a field whose payload follows.
func (m Message) appendHeader(number FieldNumber, length int) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, number, protowire.BytesType), uint64(length))
}

func (m Message) AppendString(number FieldNumber, value string) Message {
	return append(m.appendHeader(number, len(value)), value...)
}

func (m Message) AppendMessage(number FieldNumber, value Message) Message {
	return append(m.appendHeader(number, len(value)), value...)
}

// EncodeEntry returns a StringStringEntryProto.
func EncodeEntry(key, value string) Message {
	return Message{}.AppendString(EntryKey, key).AppendString(EntryValue, value)
}

// EncodeNode returns a GraphNode field. attrs alternates names and values.
func EncodeNode(op string, inputs, outputs []string, attrs []any) Message {
	var m Message
	for _, name := range inputs {
		m = m.AppendString(NodeInput, name)
	}
	for _, name := range outputs {
		m = m.AppendString(NodeOutput, name)
	}
	m = m.AppendString(NodeName, outputs[0]).AppendString(NodeOpType, op)
	for i := 0; i < len(attrs); i += 2 {
		m = m.AppendMessage(NodeAttribute, encodeAttribute(attrs[i].(string), attrs[i+1]))
	}
	return Message{}.AppendMessage(GraphNode, m)
}

// encodeAttribute takes a float64, an int, a bool, a string, a []string or an []int.
func encodeAttribute(name string, value any) Message {
	m := Message{}.AppendString(AttributeName, name)
	switch value := value.(type) {
	case float64:
		m = protowire.AppendFixed32(protowire.AppendTag(m, AttributeFloat, protowire.Fixed32Type), math.Float32bits(float32(value)))
		return m.AppendInt(AttributeType, attributeTypeFloat)
	case int:
		return m.AppendInt(AttributeInt, value).AppendInt(AttributeType, attributeTypeInt)
	case bool:
		return encodeAttribute(name, int(protowire.EncodeBool(value)))
	case string:
		return m.AppendString(AttributeString, value).AppendInt(AttributeType, attributeTypeString)
	case []string:
		for _, text := range value {
			m = m.AppendString(AttributeStrings, text)
		}
		return m.AppendInt(AttributeType, attributeTypeStrings)
	}
	for _, x := range value.([]int) {
		m = m.AppendInt(AttributeInts, x)
	}
	return m.AppendInt(AttributeType, attributeTypeInts)
}

// EncodeInitializerPrefix returns a GraphInitializer field without array.Bytes(), which the caller writes next to
// avoid a copy. It records role, so that importing the file trains the same weights.
func EncodeInitializerPrefix(name string, array *ndarray.Array, role graph.Role) Message {
	var m Message
	for _, size := range array.Shape() {
		m = m.AppendInt(TensorDims, size)
	}
	if array.DType().IsFloat() {
		m = m.AppendMessage(TensorMetadataProps, EncodeEntry(RoleKey, role.String()))
	}
	m = m.AppendInt(TensorDataType, DTypeCode(array.DType())).AppendString(TensorName, name).
		appendHeader(TensorRawData, len(array.Bytes()))
	return append(Message{}.appendHeader(GraphInitializer, len(m)+len(array.Bytes())), m...)
}

// EncodeValueInfo returns a GraphInput, GraphOutput or GraphValueInfo field. An unknown size has a symbolic name only
// if axisNames has one for its axis.
func EncodeValueInfo(number FieldNumber, name string, spec ndarray.Spec, axisNames []string) Message {
	var shape Message
	for axis, size := range spec.Shape {
		var dim Message
		if size != ndarray.Unknown {
			dim = dim.AppendInt(DimValue, size)
		} else if axis < len(axisNames) && axisNames[axis] != "" {
			dim = dim.AppendString(DimParam, axisNames[axis])
		}
		shape = shape.AppendMessage(ShapeDim, dim)
	}
	tensorType := Message{}.AppendInt(TensorTypeElemType, DTypeCode(spec.DType)).AppendMessage(TensorTypeShape, shape)
	valueType := Message{}.AppendMessage(TypeTensorType, tensorType)
	return Message{}.AppendMessage(number, Message{}.AppendString(ValueInfoName, name).AppendMessage(ValueInfoType, valueType))
}

// EncodeModelPrefix returns a model without the graphBytes bytes of its graph, which the caller writes next.
func EncodeModelPrefix(opset, graphBytes int) Message {
	const irVersion = 8
	return Message{}.AppendInt(ModelIRVersion, irVersion).AppendString(ModelProducerName, "glassnet").
		AppendMessage(ModelOpsetImport, Message{}.AppendString(OpsetDomain, "").AppendInt(OpsetVersion, opset)).
		appendHeader(ModelGraph, graphBytes)
}
