package main

import "slices"

// Each rewrite takes a function's code and returns equivalent code. It may overwrite its input.

// shortenForwardJumps replaces each forward jump with one direct branch.
//
// Go's compiler emits a function as a loop around a br_table, so that a goroutine can resume after any call:
//
//	loop  block … block  (local.get 0) (br_table …)  end A  end B … end Z  end
//
// A jump stores its target in local 0 and restarts the loop. But every basic block after A follows the end of a block
// that encloses A, so one br with a small depth reaches it.
func shortenForwardJumps(code []instruction) []instruction {
	dispatchIndex := slices.IndexFunc(code, func(in instruction) bool { return in.op == brTable })
	loopIndex := slices.IndexFunc(code[:max(dispatchIndex, 0)], func(in instruction) bool { return in.op == loop })
	if loopIndex < 0 || !code[dispatchIndex-1].matches(localGet, 0) ||
		slices.ContainsFunc(code[loopIndex+1:dispatchIndex-1], func(in instruction) bool { return in.op != block }) {
		return code
	}
	table, blockCount := code[dispatchIndex].depths, dispatchIndex-loopIndex-2

	out := code[:dispatchIndex+1]
	// depth counts the open blocks inside the loop, and openDispatchBlocks those among them that the br_table targets.
	depth, openDispatchBlocks := blockCount, blockCount
	for _, in := range code[dispatchIndex+1:] {
		switch {
		case in.op.opensBlock():
			depth++
		case in.op == end:
			depth--
			openDispatchBlocks = min(openDispatchBlocks, depth)
		case in.matches(br, depth) && endsWith(out, i32Const, localSet) && out[len(out)-1].value == 0:
			target := table[min(out[len(out)-2].value, len(table)-1)]
			if closedBlocks := blockCount - openDispatchBlocks; target >= closedBlocks && target < blockCount {
				out, in.value = out[:len(out)-2], depth-openDispatchBlocks+target-closedBlocks
			}
		}
		out = append(out, in)
	}
	return out
}

// foldFrameOffsets folds a constant offset from the stack pointer into the load or store that uses it. The compiler
// instead extends the pointer to 64 bits, adds the offset, and wraps the sum to 32 bits.
func foldFrameOffsets(code []instruction) []instruction {
	if len(code) < 2 || !code[0].matches(globalGet, 0) || code[1].op != localSet {
		return code
	}
	stackPointer := code[1].value
	out := code[:0]
	for i, in := range code {
		out = append(out, in)
		if !endsWith(out, localGet, i64ExtendU, i64Const, i64Add, i32Wrap) {
			continue
		}
		address := out[len(out)-5:]
		offset := address[2].value
		if address[0].value != stackPointer || offset < 0 {
			continue
		}
		if access := findMemoryAccess(code[i+1:]); access != nil {
			access.value += offset
			out = out[:len(out)-4]
		} else {
			out = append(out[:len(out)-4], instruction{op: i32Const, value: offset}, instruction{op: i32Add})
		}
	}
	return out
}

// findMemoryAccess returns the load or store that consumes the address on top of the stack, or nil if an instruction
// with an unknown stack effect comes first.
func findMemoryAccess(code []instruction) *instruction {
	stackDepth := 0
	for i, in := range code {
		popCount, pushCount, isKnown := in.op.stackEffect()
		switch {
		case in.op.accessesMemory() && popCount == stackDepth+1:
			return &code[i]
		case !isKnown || popCount > stackDepth:
			return nil
		}
		stackDepth += pushCount - popCount
	}
	return nil
}

// applyPeepholeRules replaces short sequences with shorter ones, or with depth-independent ones that compress better.
func applyPeepholeRules(code []instruction) []instruction {
	out := make([]instruction, 0, len(code)+len(code)/4)
	depth := 0
	for _, in := range code {
		if in.op.opensBlock() {
			depth++
		} else if in.op == end {
			depth--
		}
		out = append(out, in)
		switch n := len(out); {
		case in.op == nop:
			out = out[:n-1]
		case endsWith(out, i64ExtendU, i32Wrap):
			out = out[:n-2]
		case endsWith(out, i64ExtendU, i64Eqz):
			out = append(out[:n-2], instruction{op: i32Eqz})
		case endsWith(out, i32Eqz, i32Eqz, brIf), endsWith(out, i32Eqz, i32Eqz, ifThen):
			out = append(out[:n-3], in)
		case endsWith(out, i64Load8U, i64Const, i64And) && out[n-2].value == 0xff:
			out = out[:n-2]
		case endsWith(out, localSet, localGet) && out[n-2].value == in.value:
			out = append(out[:n-2], instruction{op: localTee, value: in.value})
		case endsWith(out, ifThen, br, end) && out[n-2].value > 0:
			out = append(out[:n-3], instruction{op: brIf, value: out[n-2].value - 1})
		case in.matches(brIf, depth-1) && exitsByUnwinding(code):
			out = append(out[:n-1], instruction{op: ifThen, value: noResult}, instruction{op: i32Const, value: 1},
				instruction{op: ret}, instruction{op: end})
		}
	}
	return out
}

// exitsByUnwinding reports whether one block encloses the whole function, which returns 1 after it. That return value
// propagates a goroutine switch to the caller.
func exitsByUnwinding(code []instruction) bool {
	return endsWith(code, unreachable, end, i32Const, end) && code[len(code)-2].value == 1
}

func endsWith(code []instruction, ops ...opcode) bool {
	if len(code) < len(ops) {
		return false
	}
	for i := len(ops) - 1; i >= 0; i-- {
		if code[len(code)-len(ops)+i].op != ops[i] {
			return false
		}
	}
	return true
}
