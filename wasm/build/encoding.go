package main

import (
	"encoding/binary"
	"fmt"
)

// reader decodes WebAssembly's binary format from a slice. After an error it returns zeros.
type reader struct {
	remaining []byte
	err       error
}

func (r *reader) hasMore() bool { return len(r.remaining) > 0 }

func (r *reader) fail(err error) {
	if r.remaining = nil; r.err == nil {
		r.err = err
	}
}

func (r *reader) readBytes(n int) []byte {
	if n < 0 || n > len(r.remaining) {
		r.fail(fmt.Errorf("truncated module: expected %d bytes, %d remain", n, len(r.remaining)))
		return nil
	}
	data := r.remaining[:n:n]
	r.remaining = r.remaining[n:]
	return data
}

func (r *reader) readUint8() byte {
	if data := r.readBytes(1); data != nil {
		return data[0]
	}
	return 0
}

// readLEB128 returns the bits of a LEB128 number and their count.
func (r *reader) readLEB128() (bits uint64, width int) {
	for {
		b := r.readUint8()
		bits |= uint64(b&0x7f) << width
		if width += 7; b < 0x80 {
			return bits, width
		}
	}
}

func (r *reader) readUnsigned() int {
	bits, _ := r.readLEB128()
	return int(bits)
}

func (r *reader) readSigned() int {
	bits, width := r.readLEB128()
	unused := max(64-width, 0)
	return int(bits) << unused >> unused
}

// readSized reads a length-prefixed byte string.
func (r *reader) readSized() []byte { return r.readBytes(r.readUnsigned()) }

func appendUnsigned(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }

func appendSigned(b []byte, n int) []byte {
	for ; n < -0x40 || n >= 0x40; n >>= 7 {
		b = append(b, byte(n)|0x80)
	}
	return append(b, byte(n)&0x7f)
}

func appendSized(b, content []byte) []byte {
	return append(appendUnsigned(b, len(content)), content...)
}
