package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOptimizedProgramPrintsTheSameOutput(t *testing.T) {
	file := filepath.Join(t.TempDir(), "program.wasm")
	_, err := runGo(browserEnvironment, "build", "-o", file, "./testdata/program")
	require.NoError(t, err)
	linked, err := os.ReadFile(file)
	require.NoError(t, err)
	optimized, err := optimizeModule(linked)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, optimized, 0o666))

	root, err := runGo(nil, "env", "GOROOT")
	require.NoError(t, err)
	node := exec.Command("node", filepath.Join(root, "lib/wasm/wasm_exec_node.js"), file)
	node.Env = []string{} // Go limits arguments and environment to 8 KiB
	output, err := node.CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Equal(t, `4000
7365.25
runtime error: index out of range [5] with length 3
runtime error: invalid memory address or nil pointer dereference
main.runRecovering[...]
`, string(output))

	before, err := compressModule(linked)
	require.NoError(t, err)
	after, err := compressModule(optimized)
	require.NoError(t, err)
	assert.Less(t, len(after), len(before)*9/10)
}

func TestSignedLEB128RoundTrip(t *testing.T) {
	for _, n := range []int{0, 63, 64, -64, -65, 1 << 31, 1<<63 - 1, -1 << 63} {
		r := &reader{remaining: appendSigned(nil, n)}
		assert.Equal(t, n, r.readSigned())
		assert.False(t, r.hasMore())
	}
}

func TestOptimizeRejectsUnknownOpcode(t *testing.T) {
	const oneFunction, noLocals, simd = 1, 0, 0xfd
	_, err := optimizeCode(&reader{remaining: appendSized([]byte{oneFunction}, []byte{noLocals, simd, byte(end)})})
	assert.ErrorContains(t, err, "0xfd")
}
