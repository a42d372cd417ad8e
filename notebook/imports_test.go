package notebook_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/notebook/notebooktest"
)

func TestCellsImportLocalModules(t *testing.T) {
	n := notebooktest.New(t)
	n.Files.Put("symbols/small.py", []byte("\ufeffimport mxnet as mx\r\nfrom sizes import *\r\nprint('read')\r\n"+
		"def get_symbol(): return mx.sym.FullyConnected(num_hidden=width)\r\nif __name__ == '__main__': print('run')"))
	n.Files.Put("sizes.py", []byte("import symbols.small\nwidth = 3\ndef half(x):\n    return x / 0"))
	assert.Equal(t, "read\n('3', 7)\n", n.MustRun("width = 7\nfrom symbols import small\nimport symbols.small\n"+
		"small.get_symbol().attr('num_hidden'), width"))

	n.MustRun("\nmx.plan(small.get_symbol(), fullyconnected1_data=(1, 2))")
	assert.Equal(t, "test:2:9", n.LastPlanEvent().Plan.Source.Outputs[0].Node.Location.String(), "a node's location is the calling cell")
	assert.Equal(t, "test:2:1: division by zero\n  note: in sizes.py:4", n.MustFail("import sizes\nsizes.half(1)").Error())

	n.Files.Put("sizes.py", []byte("width = (4"))
	assert.Equal(t, "test:1:8: sizes.py:1:9: '(' was never closed", n.MustFail("import sizes").Error())
	n.Files.Put("sizes.py", []byte("width = 4"))
	assert.Equal(t, "4\n", n.MustRun("import sizes\nsizes.width"), "a modified module is reloaded")
	assert.Equal(t, "import-error", n.MustFail("from sizes import height").ID)
	assert.Equal(t, "import-error", n.MustFail("import symbols.large").ID)
}
