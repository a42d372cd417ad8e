// Package wasm translates kernels to a WebAssembly module with SIMD128. The module imports go.mem, the memory of the
// calling Go program, and exports call(kernel, args). Integer comparisons are signed 32-bit, so kernels must not
// compare pointers by order.
package wasm

import (
	"encoding/binary"

	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// code is a byte buffer in WebAssembly's binary format.
type code []byte

func (c *code) appendBytes(bytes ...byte) { *c = append(*c, bytes...) }

func (c *code) appendUnsigned(n int) { *c = binary.AppendUvarint(*c, uint64(n)) }

func (c *code) appendSigned(n int) {
	for ; n < -64 || n > 63; n >>= 7 {
		c.appendBytes(byte(n) | 0x80)
	}
	c.appendBytes(byte(n) & 0x7f)
}

func (c *code) appendSized(content code) {
	c.appendUnsigned(len(content))
	c.appendBytes(content...)
}

func (c *code) appendSection(id byte, entries ...code) {
	var content code
	content.appendUnsigned(len(entries))
	for _, entry := range entries {
		content.appendBytes(entry...)
	}
	c.appendBytes(id)
	c.appendSized(content)
}

const (
	sectionType, sectionImport, sectionFunction, sectionExport, sectionCode = 1, 2, 3, 7, 10

	kindFunction, kindMemory           = 0, 2
	typeFunction, typeI32, typeV128    = 0x60, 0x7f, 0x7b
	typeVoid                           = 0x40
	signatureKernel, signatureDispatch = 0, 1
)

// Assemble returns the module, in which kernels keep their order.
func Assemble(kernels []ir.Func) []byte {
	var signatures, bodies []code
	add := func(signature byte, body code) {
		var entry code
		entry.appendSized(body)
		signatures, bodies = append(signatures, code{signature}), append(bodies, entry)
	}
	for _, fn := range kernels {
		add(signatureKernel, translateKernel(fn))
	}
	add(signatureDispatch, buildDispatcher(len(kernels)))

	var memory, export code
	memory.appendSized(code("go"))
	memory.appendSized(code("mem"))
	memory.appendBytes(kindMemory, 0, 0) // limits: minimum 0, no maximum
	export.appendSized(code("call"))
	export.appendBytes(kindFunction)
	export.appendUnsigned(len(kernels))

	module := code("\x00asm\x01\x00\x00\x00")
	module.appendSection(sectionType, code{typeFunction, 1, typeI32, 0}, code{typeFunction, 2, typeI32, typeI32, 0})
	module.appendSection(sectionImport, memory)
	module.appendSection(sectionFunction, signatures...)
	module.appendSection(sectionExport, export)
	module.appendSection(sectionCode, bodies...)
	return module
}

func buildDispatcher(kernelCount int) code {
	body := code{0} // no locals
	for k := range kernelCount {
		body.appendBytes(opLocalGet, 0, opI32Const)
		body.appendSigned(k)
		body.appendBytes(opI32Eq, opIf, typeVoid, opLocalGet, 1, opCall)
		body.appendUnsigned(k)
		body.appendBytes(opReturn, opEnd)
	}
	body.appendBytes(opUnreachable, opEnd)
	return body
}
