package notebook_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/notebook/notebooktest"
)

func TestCompletionAndHelp(t *testing.T) {
	n := notebooktest.New(t)
	n.MustRun("weights = mx.nd.ones(1)")
	for source, expected := range map[string]string{
		"x = mx.sym.FullyC": "FullyConnected", "mx.sym.Convolution(x, kernel=(3, 3), num_f": "num_filter=", "weights.asn": "asnumpy",
		"f(weig": "weights", "mx.passes(shar": "sharing=", "mx.mod.Module(net, fixed": "fixed_param_names=", "np.random.see": "seed",
	} {
		prefix, items := n.Complete(source+")", len(source))
		require.Len(t, items, 1, source)
		assert.Equal(t, expected, items[0].Label)
		assert.True(t, strings.HasSuffix(source, prefix) && strings.HasPrefix(expected, prefix))
	}
	const source = "y = mx.sym.FullyConnected(x, num_hidden=3)"
	for word, expected := range map[string]string{
		"Connected": "FullyConnected(data, weight, bias, num_hidden, no_bias=False", "x,": "FullyConnected(", "hidden": "num_hidden: int",
	} {
		help, ok := n.Help(source, strings.Index(source, word))
		assert.True(t, ok && help.Doc != "" && strings.HasPrefix(help.Signature, expected), "%s: %v", word, help)
	}
	_, ok := n.Help(source, 0)
	assert.False(t, ok)
}

func TestHelpDescribesUserDefinedFunctions(t *testing.T) {
	n := notebooktest.New(t)
	n.MustRun("def f(a, b=2, *rest, c, **more):\n    'Does little.'")
	for source, expected := range map[string]string{
		"f(":        "f(a, b=2, *rest, c, **more): Does little.",
		"np.cumsum": "cumsum(a, axis=None): The cumulative sums.",
	} {
		help, _ := n.Help(source, len(source))
		assert.Equal(t, expected, help.Signature+": "+help.Doc)
	}
}
