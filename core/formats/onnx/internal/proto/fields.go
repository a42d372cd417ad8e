// Package proto decodes and encodes the messages of onnx.proto without generated code.
//
// The decoder treats its input as untrusted: it bounds every allocation by the file's size or a fixed limit, and
// returns an error for malformed data.
package proto

import "google.golang.org/protobuf/encoding/protowire"

// FieldNumber identifies a field of a message. The constants are named as in onnx.proto: message, then field.
type FieldNumber = protowire.Number

const (
	ModelIRVersion    FieldNumber = 1
	ModelProducerName FieldNumber = 2
	ModelGraph        FieldNumber = 7
	ModelOpsetImport  FieldNumber = 8
	ModelFunctions    FieldNumber = 25

	OpsetDomain  FieldNumber = 1
	OpsetVersion FieldNumber = 2

	GraphNode              FieldNumber = 1
	GraphName              FieldNumber = 2
	GraphInitializer       FieldNumber = 5
	GraphInput             FieldNumber = 11
	GraphOutput            FieldNumber = 12
	GraphValueInfo         FieldNumber = 13
	GraphSparseInitializer FieldNumber = 15
	GraphMetadataProps     FieldNumber = 16

	FunctionName           FieldNumber = 1
	FunctionInput          FieldNumber = 4
	FunctionOutput         FieldNumber = 5
	FunctionNode           FieldNumber = 7
	FunctionDomain         FieldNumber = 10
	FunctionAttributeProto FieldNumber = 11
	FunctionOverload       FieldNumber = 13

	NodeInput     FieldNumber = 1
	NodeOutput    FieldNumber = 2
	NodeName      FieldNumber = 3
	NodeOpType    FieldNumber = 4
	NodeAttribute FieldNumber = 5
	NodeDomain    FieldNumber = 7
	NodeOverload  FieldNumber = 8

	AttributeName        FieldNumber = 1
	AttributeFloat       FieldNumber = 2
	AttributeInt         FieldNumber = 3
	AttributeString      FieldNumber = 4
	AttributeTensor      FieldNumber = 5
	AttributeGraph       FieldNumber = 6
	AttributeFloats      FieldNumber = 7
	AttributeInts        FieldNumber = 8
	AttributeStrings     FieldNumber = 9
	AttributeType        FieldNumber = 20
	AttributeRefAttrName FieldNumber = 21

	TensorDims          FieldNumber = 1
	TensorDataType      FieldNumber = 2
	TensorFloatData     FieldNumber = 4
	TensorInt32Data     FieldNumber = 5
	TensorInt64Data     FieldNumber = 7
	TensorName          FieldNumber = 8
	TensorRawData       FieldNumber = 9
	TensorDoubleData    FieldNumber = 10
	TensorExternalData  FieldNumber = 13
	TensorDataLocation  FieldNumber = 14
	TensorMetadataProps FieldNumber = 16

	SparseTensorValues FieldNumber = 1

	ValueInfoName          FieldNumber = 1
	ValueInfoType          FieldNumber = 2
	ValueInfoMetadataProps FieldNumber = 4

	TypeTensorType     FieldNumber = 1
	TensorTypeElemType FieldNumber = 1
	TensorTypeShape    FieldNumber = 2
	ShapeDim           FieldNumber = 1
	DimValue           FieldNumber = 1
	DimParam           FieldNumber = 2

	EntryKey   FieldNumber = 1 // of StringStringEntryProto
	EntryValue FieldNumber = 2
)

// The values of the field AttributeType. Those from attributeTypeFloats on are treated as lists.
const (
	attributeTypeFloat   = 1
	attributeTypeInt     = 2
	attributeTypeString  = 3
	attributeTypeFloats  = 6
	attributeTypeInts    = 7
	attributeTypeStrings = 8
)

// DataLocationExternal is the value of the field TensorDataLocation for a tensor whose values are in another file.
const DataLocationExternal = 1
