//go:build !wasm

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/backend/amd64"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

func TestGeneratedFilesAreUpToDate(t *testing.T) {
	files, err := generateNativeFiles()
	require.NoError(t, err)
	require.Len(t, files, 5)
	for name, expected := range files {
		actual, err := os.ReadFile(filepath.Join("..", "internal", "native", name))
		require.NoError(t, err)
		actual = bytes.ReplaceAll(actual, []byte("\r\n"), []byte("\n"))
		assert.True(t, bytes.Equal(expected, actual), "%s is stale: run go generate ./core/kernels/...", name)
	}
}

// A seventeenth vector would assemble, but as an AVX-512 instruction.
func TestAssembleRejectsTooManyLiveVectors(t *testing.T) {
	kernel := ir.Build("greedy", abi.TileAVX2, func(b *ir.Builder, a *abi.Unary[float32]) {
		var live []ir.Vec
		for range 17 {
			live = append(live, b.Const(1))
		}
		for _, x := range live {
			b.Store(ir.At(b.LoadArg(&a.Dst)), ir.AllLanes, x)
		}
	})
	_, err := amd64.AVX2.Assemble([]ir.Func{kernel}, generator)
	assert.ErrorContains(t, err, "greedy needs 17 registers")
}
