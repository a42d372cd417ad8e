package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/internal/fixtures"
)

func TestPlanWritesHTMLAndSVG(t *testing.T) {
	htmlPath, svgPath := filepath.Join(t.TempDir(), "plan.html"), filepath.Join(t.TempDir(), "plan.svg")
	result := runCLI(t, "plan", getLeNetPath(t, "-symbol.json"), "--shape", "data=2,1,28,28", "--train", "--html", htmlPath, "--svg", svgPath)
	require.Equal(t, commandResult{}, result)
	assert.Contains(t, string(fixtures.Read(t, htmlPath)), "Memory plan")
	assert.Contains(t, string(fixtures.Read(t, svgPath)), "∇ Convolution")
}

func TestFailedPlanWritesSVGAndExitsNonZero(t *testing.T) {
	svgPath := filepath.Join(t.TempDir(), "plan.svg")
	for op, badge := range map[string]string{"Frobnicate": ">unknown<", "exp": ">error<"} {
		result := runCLI(t, "plan", writeUnaryModel(t, op), "--svg", svgPath)
		assert.NotZero(t, result.status)
		assert.Contains(t, string(fixtures.Read(t, svgPath)), badge)
	}
}

func TestPlanReportsUnwritableHTMLPath(t *testing.T) {
	result := runCLI(t, "plan", writeUnaryModel(t, "exp"), "--shape", "x=2", "--html", filepath.Join(t.TempDir(), "no", "plan.html"))
	assert.NotZero(t, result.status)
	assert.Contains(t, result.stderr, "plan.html cannot be written")
}
