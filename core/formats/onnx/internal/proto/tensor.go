package proto

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Tensor is a decoded TensorProto. It has an Array, or an Err that does not prevent its model from opening.
type Tensor struct {
	Name  string
	Array *ndarray.Array
	Err   error
	// MissingSpec is set if the tensor's external data file does not exist. Err then names the file.
	MissingSpec *ndarray.Spec
}

// StartsTensor reports whether prefix begins with a field that can come first in a tensor.
func StartsTensor(prefix []byte) bool {
	number, wireType, n := protowire.ConsumeTag(prefix)
	return n == 1 && (wireType == protowire.VarintType && (number == TensorDims || number == TensorDataType) ||
		wireType == protowire.BytesType && number == TensorDims)
}

// ReadTensor decodes a file that holds one TensorProto.
func ReadTensor(file io.ReaderAt, size int64) (ndarray.NamedArray, error) {
	d := &decoder{wireReader: wireReader{file: file, size: size}}
	t := d.decodeTensor(d.rootMessage())
	if d.err != nil {
		return ndarray.NamedArray{}, d.err
	}
	return ndarray.NamedArray{Name: t.Name, Array: t.Array}, t.Err
}

func (d *decoder) decodeTensor(message field) (t Tensor) {
	var (
		shape        = ndarray.Shape{}
		dtypeCode    int
		rawData      field
		isExternal   bool
		externalData = map[string]string{}
	)
	for f := range d.fields(message) {
		switch f.number {
		case TensorDims:
			shape = d.appendInts(shape, f)
		case TensorDataType:
			dtypeCode = int(f.value)
		case TensorName:
			t.Name = d.readString(f)
		case TensorRawData:
			rawData = f
		case TensorExternalData:
			externalData[d.findString(f, EntryKey)] = d.findString(f, EntryValue)
		case TensorDataLocation:
			isExternal = f.value == DataLocationExternal
		}
	}
	dtype, err := DTypeFromCode(dtypeCode)
	if t.Err = err; err != nil || d.err != nil {
		return t
	}
	spec := ndarray.DenseSpec(dtype, shape)
	switch err = spec.Check(); {
	case err != nil:
	case isExternal:
		t.Array, err = d.readExternalData(spec, externalData)
	case rawData.length() > 0:
		t.Array, err = readRawData(spec, d.file, rawData.start, rawData.length())
	default:
		t.Array, err = d.readTypedData(spec, message)
	}
	if err != nil {
		tensorErr := diag.From("bad-file", err)
		tensorErr.Message = fmt.Sprintf("the tensor %q: %s", t.Name, tensorErr.Message)
		if errors.Is(err, fs.ErrNotExist) {
			t.Err, t.MissingSpec = tensorErr, &spec
		} else {
			d.setError(tensorErr)
		}
	} else if dtype == ndarray.Bool {
		for i, value := range t.Array.Bytes() {
			t.Array.Bytes()[i] = min(value, 1)
		}
	}
	return t
}

func readRawData(spec ndarray.Spec, file io.ReaderAt, offset, length int64) (*ndarray.Array, error) {
	if length != int64(spec.Bytes()) {
		return nil, fmt.Errorf("%v requires %d bytes, but the file has %d", spec, spec.Bytes(), length)
	}
	array := ndarray.Zeros(spec.DType, spec.Shape...)
	if n, err := file.ReadAt(array.Bytes(), offset); n < spec.Bytes() {
		return nil, err
	}
	return array, nil
}

// getTypedDataField returns the repeated field that holds values of dtype in a tensor without raw data.
func getTypedDataField(dtype ndarray.DType) (FieldNumber, protowire.Type) {
	switch dtype {
	case ndarray.Float32:
		return TensorFloatData, protowire.Fixed32Type
	case ndarray.Float64:
		return TensorDoubleData, protowire.Fixed64Type
	case ndarray.Int64:
		return TensorInt64Data, protowire.VarintType
	}
	return TensorInt32Data, protowire.VarintType
}

// readTypedData counts the values before it allocates, since the declared shape is untrusted.
func (d *decoder) readTypedData(spec ndarray.Spec, message field) (*ndarray.Array, error) {
	number, wireType := getTypedDataField(spec.DType)
	dataField, fieldCount := field{}, 0
	for f := range d.fields(message) {
		if f.number == number {
			dataField, fieldCount = f, fieldCount+1
		}
	}
	if fieldCount == 1 && dataField.wireType == protowire.BytesType && wireType != protowire.VarintType {
		return readRawData(spec, d.file, dataField.start, dataField.length()) // packed floats have the layout of raw data
	}
	visitValues := func(visit func(value uint64)) {
		for f := range d.fields(message) {
			if f.number == number {
				d.visitNumbers(f, wireType, visit)
			}
		}
	}
	valueCount := 0
	if visitValues(func(uint64) { valueCount++ }); valueCount != spec.Shape.Size() {
		return nil, fmt.Errorf("%v requires %d values, but the file has %d", spec, spec.Shape.Size(), valueCount)
	}
	array := ndarray.Zeros(spec.DType, spec.Shape...)
	remaining, elementBytes := array.Bytes(), spec.DType.Size()
	visitValues(func(value uint64) {
		var bytes [8]byte
		binary.LittleEndian.PutUint64(bytes[:], value)
		remaining = remaining[copy(remaining, bytes[:elementBytes]):]
	})
	return array, nil
}
