package main

import "errors"

const (
	preambleSize = 8

	customSection = 0
	codeSection   = 10
	dataSection   = 11
)

// optimizeModule returns a smaller equivalent of module, without its name section.
func optimizeModule(module []byte) ([]byte, error) {
	r := &reader{remaining: module}
	optimized := r.readBytes(preambleSize)
	for r.hasMore() {
		id, content := r.readUint8(), r.readSized()
		var err error
		switch id {
		case customSection:
			continue
		case codeSection:
			content, err = optimizeCode(&reader{remaining: content})
		case dataSection:
			content, err = mergeDataSegments(&reader{remaining: content})
		}
		if err != nil {
			return nil, err
		}
		optimized = appendSized(append(optimized, id), content)
	}
	return optimized, r.err
}

func optimizeCode(r *reader) ([]byte, error) {
	count := r.readUnsigned()
	section := appendUnsigned(nil, count)
	var code []instruction
	for range count {
		function := r.readSized()
		body := &reader{remaining: function}
		for range body.readUnsigned() {
			body.readUnsigned() // the local count
			body.readUint8()    // their type
		}
		locals := len(function) - len(body.remaining)
		for code = code[:0]; body.hasMore(); {
			code = append(code, body.readInstruction())
		}
		if body.err != nil {
			return nil, body.err
		}
		function = function[:locals:locals]
		for _, in := range applyPeepholeRules(foldFrameOffsets(shortenForwardJumps(code))) {
			function = appendInstruction(function, in)
		}
		section = appendSized(section, function)
	}
	return section, r.err
}

// mergeDataSegments merges the linker's 100,000 segments, whose headers compress worse than the zeros that they omit.
func mergeDataSegments(r *reader) ([]byte, error) {
	var memory []byte
	for range r.readUnsigned() {
		mode, address, last := r.readUnsigned(), r.readInstruction(), r.readInstruction()
		if mode != 0 || address.op != i32Const || last.op != end || address.value < 0 {
			return nil, errors.New("unsupported data segment: its offset must be a non-negative i32.const")
		}
		segment := r.readSized()
		memory = append(memory, make([]byte, max(address.value+len(segment)-len(memory), 0))...)
		copy(memory[address.value:], segment)
	}
	if r.err != nil {
		return nil, r.err
	}

	const minSegmentGap = 4096
	var segments []byte
	count := 0
	for from := 0; from < len(memory); from++ {
		if memory[from] == 0 {
			continue
		}
		to := from
		for i := from; i < len(memory) && i < to+minSegmentGap; i++ {
			if memory[i] != 0 {
				to = i + 1
			}
		}
		segments = appendInstruction(append(segments, 0), instruction{op: i32Const, value: from})
		segments = appendSized(append(segments, byte(end)), memory[from:to])
		count, from = count+1, to
	}
	return append(appendUnsigned(nil, count), segments...), nil
}
