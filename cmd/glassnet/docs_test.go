package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/internal/fixtures"
)

// readRepositoryFiles returns the content, by path, of the repository files that match patterns.
func readRepositoryFiles(t *testing.T, patterns ...string) map[string]string {
	texts := map[string]string{}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(fixtures.Root(t), pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			texts[path] = string(fixtures.Read(t, path))
		}
	}
	return texts
}

func TestDocsPythonBlocksPrintDocumentedOutput(t *testing.T) {
	pages := readRepositoryFiles(t, "README.md", "docs/*.md")
	lenet := fixtures.Reference(t, "files/fashion-lenet-symbol.json")
	t.Chdir(t.TempDir())
	require.Zero(t, runCLI(t, "convert", lenet, "--shape", "data=1,1,28,28", "--output", "model.onnx").status)
	blocks := regexp.MustCompile("(?s)```python\n(.*?)```(?:\n\n```text\n(.*?)```)?")
	for page, text := range pages {
		var script, expectedOutput string
		for _, block := range blocks.FindAllStringSubmatch(text, -1) {
			script, expectedOutput = script+block[1], expectedOutput+block[2]
		}
		require.NoError(t, os.WriteFile("page.py", []byte(script), 0o600))
		result := runCLI(t, "exec", "page.py")
		assert.Zero(t, result.status, "%s: %s", page, result.stderr)
		assert.Equal(t, expectedOutput, result.stdout, page)
	}
}

// Every documented command is parsed. Only those whose files are in the repository are run.
func TestDocsCommandsAreValid(t *testing.T) {
	pages, root := readRepositoryFiles(t, "README.md", "docs/*.md", "examples/*.py"), fixtures.Root(t)
	t.Chdir(t.TempDir())
	line := regexp.MustCompile(`(?m)^(?:#? {4,})?(?:bin/)?glassnet ((?:serve|plan|run|bench|exec|site|convert|pack|passes)\b[^#>|\n]*)`)
	inRepository, runCount := regexp.MustCompile(`\b(testdata|examples)/`), 0
	for page, text := range pages {
		for _, match := range line.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1) {
			args := strings.Fields(strings.ReplaceAll(match[1], "'", ""))
			_, err := kong.Must(&commands{}).Parse(args)
			assert.NoError(t, err, "%s: %s", page, match[0])
			if inRepository.MatchString(match[1]) {
				for i := range args {
					args[i] = inRepository.ReplaceAllString(args[i], root+"/$0")
				}
				result := runCLI(t, args...)
				assert.Zero(t, result.status, "%s: %s", page, result.stderr)
				runCount++
			}
		}
	}
	assert.Positive(t, runCount)
}

func TestDocsGoBlocksMatchTestedExamples(t *testing.T) {
	normalizeWhitespace := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var programs string
	for _, source := range readRepositoryFiles(t, "examples/*/main.go", "core/*/example_test.go") {
		programs += normalizeWhitespace(source)
	}
	for page, text := range readRepositoryFiles(t, "README.md", "docs/*.md") {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			assert.True(t, strings.Contains(programs, normalizeWhitespace(block[1])), "%s:\n%s", page, block[1])
		}
	}
}
