package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/fixtures"
)

func runSuccessfully(t *testing.T, command string) string {
	result := runCLI(t, strings.Fields(command)...)
	require.Zero(t, result.status, result.stderr)
	return result.stdout
}

func writeTextFile(t *testing.T, name, text string) string {
	return writeTempFile(t, name, []byte(text))
}

// writeModelWithNode writes a model with one operator node, given as JSON fields, whose first input is data.
func writeModelWithNode(t *testing.T, fields string) string {
	return writeTextFile(t, "one-symbol.json", `{"nodes": [{"op": "null", "name": "data", "inputs": []},
		{"name": "op", "inputs": [[0, 0]], `+fields+`}], "heads": [[1, 0]]}`)
}

type commandResult struct {
	status         int
	stdout, stderr string
}

// runCLI runs glassnet with args. Leading NAME=VALUE arguments set environment variables.
func runCLI(t *testing.T, args ...string) commandResult {
	environment := map[string]string{}
	for ; strings.Contains(args[0], "="); args = args[1:] {
		name, value, _ := strings.Cut(args[0], "=")
		environment[name] = value
	}
	var stdout, stderr bytes.Buffer
	status := runCommandLine(&host{ctx: t.Context(), stdout: &stdout, stderr: &stderr, getenv: func(name string) string { return environment[name] }}, args)
	return commandResult{status, stdout.String(), stderr.String()}
}

func runForJSON[T any](t *testing.T, args ...string) T {
	result := runCLI(t, append(args, "--json")...)
	require.Zero(t, result.status, result.stderr)
	var value T
	require.NoError(t, json.Unmarshal([]byte(result.stdout), &value))
	return value
}

func readArrayFile(t *testing.T, path string) map[string]*ndarray.Array {
	content := fixtures.Read(t, path)
	list, err := formats.ReadArrays(path, bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	arrays := map[string]*ndarray.Array{}
	for _, named := range list {
		arrays[named.Name] = named.Array
	}
	return arrays
}

func runModel(t *testing.T, args ...string) (map[string]*ndarray.Array, string) {
	output := filepath.Join(t.TempDir(), "out.npz")
	result := runCLI(t, append(args, "--output", output)...)
	require.Zero(t, result.status, result.stderr)
	return readArrayFile(t, output), result.stderr
}

func getLeNetPath(t *testing.T, suffix string) string {
	return fixtures.Reference(t, "files/fashion-lenet"+suffix)
}

func writeTempFile(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, content, 0o644))
	return path
}

func writeUnaryModel(t *testing.T, op string) string {
	return writeTempFile(t, "op-symbol.json", fmt.Appendf(nil,
		`{"nodes": [{"op": "null", "name": "x", "inputs": []}, {"op": %q, "name": "y", "inputs": [[0, 0]]}], "heads": [[1, 0]]}`, op))
}
