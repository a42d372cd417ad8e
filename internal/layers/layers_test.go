// Package layers enforces the import order of docs/architecture.md.
package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/internal/fixtures"
)

const modulePrefix = "github.com/glassnet/glassnet/"

// layers lists the directory trees from the lowest layer up. A package may import its own layer and lower ones.
var layers = []string{
	"internal/intmath", "internal/sliceutil", "internal/resample", "core/diag", "internal/textencoding", "core/placer",
	"core/kernels", "core/ndarray", "internal/coo", "internal/fixtures", "core/graph", "core/dispatch", "core/plan",
	"core/ops", "internal/netbuild", "core/formats", "core/passes", "core/executor", "core/workload",
	"notebook", "examples", "web", "session", "server", "site", "wasm", "cmd",
}

// verifierImports keeps the plan verifier independent of the passes that it checks.
var verifierImports = []string{"core/plan", "core/graph", "core/ndarray"}

func findLayer(t *testing.T, directory string) int {
	layer := slices.IndexFunc(layers, func(tree string) bool { return strings.HasPrefix(directory+"/", tree+"/") })
	require.GreaterOrEqual(t, layer, 0, "%s is in no layer", directory)
	return layer
}

// readImports maps each non-test Go file to the project packages that it imports. It ignores build constraints.
func readImports(t *testing.T) map[string][]string {
	repository, imports := os.DirFS(fixtures.Root(t)), map[string][]string{}
	require.NoError(t, fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == "node_modules" || name != "." && entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(repository, name)
		require.NoError(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			if directory, found := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), modulePrefix); found {
				imports[name] = append(imports[name], directory)
			}
		}
		return nil
	}))
	return imports
}

func TestPackagesImportOnlyLowerLayers(t *testing.T) {
	imports := readImports(t)
	require.NotEmpty(t, imports)
	for name, directories := range imports {
		for _, directory := range directories {
			assert.LessOrEqual(t, findLayer(t, directory), findLayer(t, path.Dir(name)), "%s imports %s", name, directory)
		}
	}
}

func TestVerifierImportsOnlyPlanData(t *testing.T) {
	var actual []string
	for name, directories := range readImports(t) {
		if path.Dir(name) == "core/passes/internal/verify" {
			actual = append(actual, directories...)
		}
	}
	assert.Contains(t, actual, "core/plan")
	assert.Subset(t, verifierImports, actual)
}
