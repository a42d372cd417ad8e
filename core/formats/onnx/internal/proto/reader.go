package proto

import (
	"io"
	"iter"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/glassnet/glassnet/core/diag"
)

const (
	bufferBytes    = 16 << 10
	maxStringBytes = 1 << 20
	maxListLength  = 1 << 22
)

// wireReader parses the protobuf wire format through a small buffer, so that tensor data is read directly into arrays.
// It keeps the first error, after which iteration stops.
type wireReader struct {
	file         io.ReaderAt
	size         int64
	buffer       []byte
	bufferOffset int64 // the file offset of buffer[0]
	err          error
}

// field is a numeric value or, for protowire.BytesType, the byte range [start, end) of a string or a message.
type field struct {
	number     FieldNumber
	wireType   protowire.Type
	value      uint64
	start, end int64
}

func (f field) length() int64 { return f.end - f.start }

func (r *wireReader) setError(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *wireReader) setFormatError(format string, args ...any) {
	r.setError(diag.New("bad-file", format, args...))
}

// rootMessage returns the message that spans the file.
func (r *wireReader) rootMessage() field { return field{wireType: protowire.BytesType, end: r.size} }

func (r *wireReader) readAt(dst []byte, offset int64) {
	if n, err := r.file.ReadAt(dst, offset); n < len(dst) {
		r.setFormatError("the file cannot be read: %w", err)
	}
}

// peekBytes returns the range [start, end), of at most bufferBytes. The result is valid until the next read.
func (r *wireReader) peekBytes(start, end int64) []byte {
	if start < r.bufferOffset || end > r.bufferOffset+int64(len(r.buffer)) {
		if r.buffer == nil {
			r.buffer = make([]byte, min(bufferBytes, r.size))
		}
		r.bufferOffset, r.buffer = start, r.buffer[:min(bufferBytes, r.size-start)]
		r.readAt(r.buffer, start)
	}
	return r.buffer[start-r.bufferOffset : end-r.bufferOffset]
}

// readNumber decodes the number at offset, and returns the offset that follows it.
func (r *wireReader) readNumber(wireType protowire.Type, offset, end int64) (value uint64, next int64) {
	const maxVarintBytes = 10
	bytes, n := r.peekBytes(offset, min(end, offset+maxVarintBytes)), -1
	switch wireType {
	case protowire.VarintType:
		value, n = protowire.ConsumeVarint(bytes)
	case protowire.Fixed64Type:
		value, n = protowire.ConsumeFixed64(bytes)
	case protowire.Fixed32Type:
		var value32 uint32
		value32, n = protowire.ConsumeFixed32(bytes)
		value = uint64(value32)
	}
	if n < 0 {
		r.setFormatError("the file is truncated, corrupt or not ONNX: invalid protobuf data at byte %d", offset)
		return 0, end
	}
	return value, offset + int64(n)
}

// fields iterates over the fields of message.
func (r *wireReader) fields(message field) iter.Seq[field] {
	return func(yield func(field) bool) {
		for offset := message.start; offset < message.end && r.err == nil; {
			var f field
			if f, offset = r.readField(offset, message.end); r.err != nil || !yield(f) {
				return
			}
		}
	}
}

func (r *wireReader) readField(offset, end int64) (f field, next int64) {
	tag, next := r.readNumber(protowire.VarintType, offset, end)
	if f.number, f.wireType = protowire.DecodeTag(tag); f.wireType != protowire.BytesType {
		f.value, next = r.readNumber(f.wireType, next, end)
		return f, next
	}
	length, next := r.readNumber(protowire.VarintType, next, end)
	if length > uint64(end-next) {
		r.setFormatError("the file is truncated, corrupt or not ONNX: the field at byte %d declares %d bytes, but only %d remain",
			offset, length, end-next)
		return f, end
	}
	f.start, f.end = next, next+int64(length)
	return f, f.end
}

// visitNumbers calls visit for each number of a repeated field, packed or not.
func (r *wireReader) visitNumbers(f field, wireType protowire.Type, visit func(value uint64)) {
	if f.wireType == wireType {
		visit(f.value)
	}
	for offset := f.start; offset < f.end && r.err == nil; {
		var value uint64
		value, offset = r.readNumber(wireType, offset, f.end)
		visit(value)
	}
}

// checkListLength sets an error if a list of length entries cannot grow, and reports whether reading can continue.
func (r *wireReader) checkListLength(length int) bool {
	if length >= maxListLength {
		r.setError(diag.New("too-large", "a repeated field has more than %d entries", maxListLength))
	}
	return r.err == nil
}

func (r *wireReader) appendInts(list []int, f field) []int {
	r.visitNumbers(f, protowire.VarintType, func(value uint64) {
		if r.checkListLength(len(list)) {
			list = append(list, int(value))
		}
	})
	return list
}

func (r *wireReader) appendFloats(list []float64, f field) []float64 {
	r.visitNumbers(f, protowire.Fixed32Type, func(value uint64) {
		if r.checkListLength(len(list)) {
			list = append(list, float64(math.Float32frombits(uint32(value))))
		}
	})
	return list
}

func (r *wireReader) readString(f field) string {
	switch length := f.length(); {
	case length > maxStringBytes:
		r.setError(diag.New("too-large", "the string at byte %d is longer than %s", f.start, diag.Bytes(maxStringBytes)))
	case length > bufferBytes:
		return r.readLongString(f)
	case length > 0:
		return string(r.peekBytes(f.start, f.end))
	}
	return ""
}

// readLongString bypasses the buffer. The caller must bound the length of f.
func (r *wireReader) readLongString(f field) string {
	bytes := make([]byte, f.length())
	r.readAt(bytes, f.start)
	return string(bytes)
}

// findField returns the last field of message that has the given number, or the zero field and false.
func (r *wireReader) findField(message field, number FieldNumber) (match field, ok bool) {
	for f := range r.fields(message) {
		if f.number == number {
			match, ok = f, true
		}
	}
	return match, ok
}

// findString returns the value of a string field of message, or "" if it is absent.
func (r *wireReader) findString(message field, number FieldNumber) string {
	f, _ := r.findField(message, number)
	return r.readString(f)
}
