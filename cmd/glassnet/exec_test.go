package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func execScript(t *testing.T, text string, environment map[string]string) (status int, stdout, stderr string) {
	path := filepath.Join(t.TempDir(), "notebook.py")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	var out, errs strings.Builder
	h := &host{ctx: t.Context(), stdout: &out, stderr: &errs, getenv: func(name string) string { return environment[name] }}
	status = runCommandLine(h, []string{"exec", path})
	return status, out.String(), errs.String()
}

func TestExecScriptOmitsExpressionValues(t *testing.T) {
	status, stdout, stderr := execScript(t, "a = mx.nd.ones((1, 1)).tostype('csr')\nprint(a.stype)\nmx.nd.exp(a)\n", nil)
	assert.Zero(t, status)
	assert.Equal(t, "csr\n", stdout)
	assert.Contains(t, stderr, "notebook.py:3:1: storage fallback")
}

func TestExecContinuesAfterCellError(t *testing.T) {
	status, stdout, stderr := execScript(t, "# %%\nx = 2\nx = (\n# %%\ny = 3\n1 / 0\n# %%\ny + 1\n", nil)
	assert.Equal(t, 1, status)
	assert.Equal(t, "4\n", stdout)
	assert.Regexp(t, `(?s)notebook.py:3:5: '\(' was never closed.*notebook.py:6:3: division by zero`, stderr)
}

func TestExecAppliesMXNetEnvironmentVariables(t *testing.T) {
	const script = "print(mx.plan(mx.sym.var('x').softmax().softmax().softmax(), x=(9,)).steps[1].requests)"
	_, baseline, _ := execScript(t, script, nil)
	_, changed, _ := execScript(t, script, map[string]string{"NNVM_EXEC_ENABLE_INPLACE": "0"})
	assert.Equal(t, []string{"['inplace']\n", "['write']\n"}, []string{baseline, changed})
}
