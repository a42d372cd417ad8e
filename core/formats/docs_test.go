package formats

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/formats/onnx"
	"github.com/glassnet/glassnet/core/formats/onnx/export"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/internal/fixtures"
)

var update = flag.Bool("update", false, "regenerate docs/operators.md")

const operatorsIntroduction = `# Operators

This page is generated from the registry: run ~go test ./core/formats -run OperatorList -update~ after changing one.

Every operator is in ~mx.sym~ and ~mx.nd~, and may stand in a ~-symbol.json~ file. An attribute with no default is
required; ~mx.sym.NAME~'s help in the playground explains each. The last column says:

| Word | Meaning |
|---|---|
| gradient | It can be differentiated |
| sparse | It has kernels for some sparse storage types; with others it falls back |
| dynamic | The shape of its result depends on data |
| composite | Planning replaces it with other operators, whose properties it then has |
| onnx | ~glassnet convert~ can write it; see [Converting models](convert.md) for the attributes that it cannot |
| own | MXNet lacks it, so it cannot be saved in a ~-symbol.json~ file |

| Operator | What it does | Attributes | |
|---|---|---|---|
`

func formatCodeList(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }

func formatOperatorRow(op *graph.Op) string {
	var attributes, traits []string
	for _, a := range op.Attributes() {
		if a.Required {
			attributes = append(attributes, "`"+a.Name+"`")
		} else {
			attributes = append(attributes, "`"+a.Name+"="+a.Default+"`")
		}
	}
	for i, hasTrait := range []bool{op.Differentiable(), op.Sparse != nil, op.Dynamic, op.Shape == nil, export.Supports(op), !mxnet.SupportsOp(op)} {
		if hasTrait {
			traits = append(traits, strings.Fields("gradient sparse dynamic composite onnx own")[i])
		}
	}
	doc := strings.NewReplacer("|", `\|`, "*", `\*`, "_", `\_`, "<", "&lt;").Replace(op.Doc)
	return fmt.Sprintf("| %s | %s | %s | %s |\n", formatCodeList(append([]string{op.Name}, op.Aliases...)), doc,
		strings.Join(attributes, " "), strings.Join(traits, ", "))
}

func TestOperatorListIsUpToDate(t *testing.T) {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(operatorsIntroduction, "~", "`"))
	for _, op := range ops.Builtin().Ops() {
		if !op.Internal {
			page.WriteString(formatOperatorRow(op))
		}
	}
	fmt.Fprintf(&page, "\n## ONNX\n\n[Import](onnx.md) lowers these onto the operators above.\n\n%s.\n", formatCodeList(onnx.Operators()))
	path := filepath.Join(fixtures.Root(t), "docs", "operators.md")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o644))
	}
	require.True(t, page.String() == string(fixtures.Read(t, path)),
		"docs/operators.md is stale: run go test ./core/formats -run OperatorList -update")
}
