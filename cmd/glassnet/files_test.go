package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// enterModelDirectory changes to a temporary directory that holds net-symbol.json and net-0003.params.
func enterModelDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("save.py", []byte(`net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, no_bias=True, name="fc")
mx.model.save_checkpoint("net", 3, net, {"fc_weight": mx.nd.ones((1, 2))}, {})
`), 0o600))
	runSuccessfully(t, "exec save.py")
}

func readWorkingDirectory(t *testing.T) map[string]string {
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	contents := map[string]string{}
	for _, entry := range entries {
		content, _ := os.ReadFile(entry.Name()) // a directory or a dangling link has none
		contents[entry.Name()] = string(content)
	}
	return contents
}

func TestCommandsDoNotOverwriteInputsOrImplicitOutputs(t *testing.T) {
	enterModelDirectory(t)
	for name, content := range map[string]string{
		"x.csv": "1,2\n", "helper.py": "x = 1\n", "notebook.py": "import helper\nmx.nd.load('x.csv')\n",
		"other-0000.params": "trained", "later-0007.params": "trained",
	} {
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
	require.NoError(t, os.Symlink("x.csv", "symbolic"))
	require.NoError(t, os.Symlink("new.svg", "dangling"))
	require.NoError(t, os.Symlink(".", "here"))
	require.NoError(t, os.Link("x.csv", "hard"))
	before := readWorkingDirectory(t)
	const model = " net-symbol.json --input data=x.csv "
	for command, expected := range map[string]string{
		"run" + model + "--output net-0003.params":                     "would replace net-0003.params",
		"run" + model + "--output symbolic":                            "would replace x.csv",
		"run" + model + "--output hard":                                "would replace x.csv",
		"run" + model + "--output here/./x.csv":                        "would replace x.csv",
		"plan" + model + "--svg net-symbol.json":                       "would replace net-symbol.json",
		"plan" + model + "--html new.html --svg x.csv":                 "would replace x.csv",
		"plan" + model + "--html dangling --svg new.svg":               "are the same file",
		"plan net-symbol.json --shape data=1,2 --html net-0003.params": "would replace net-0003.params",
		"exec notebook.py --html notebook.py":                          "would replace notebook.py",
		"exec notebook.py --html helper.py":                            "would replace helper.py",
		"exec notebook.py --html x.csv":                                "would replace x.csv",
		"exec save.py --html net-0003.params":                          "would replace net-0003.params",
		"convert" + model + "--output other-symbol.json":               "other-0000.params already exists",
		"convert" + model + "--output later-symbol.json":               "later-0007.params exists",
		"site here .": "cannot hold both",
	} {
		result := runCLI(t, strings.Fields(command)...)
		assert.Equal(t, 1, result.status, command)
		assert.Contains(t, result.stderr, expected, command)
		require.Equal(t, before, readWorkingDirectory(t), command)
	}
	for range 2 {
		runSuccessfully(t, "convert"+model+"--output copy-symbol.json")
		runSuccessfully(t, "run"+model+"--output out.npz")
	}
}

func TestCheckpointSaveIsAtomic(t *testing.T) {
	enterModelDirectory(t)
	require.NoError(t, os.Mkdir("net-0004.params", 0o700))
	require.NoError(t, os.Mkdir("blocked-symbol.json", 0o700))
	const setup = `net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=5)
module = mx.mod.Module(net, label_names=[])
module.bind([("data", (1, 2))])
module.init_params()
`
	for _, save := range []string{
		`mx.model.save_checkpoint("net", 4, net, *module.get_params())`, `module.save_checkpoint("net", 4)`,
		`mx.model.save_checkpoint("blocked", 0, net, *module.get_params())`, `module.save_checkpoint("blocked", 0)`,
	} {
		require.NoError(t, os.WriteFile("save.py", []byte(setup+save), 0o600))
		before := readWorkingDirectory(t)
		assert.Contains(t, runCLI(t, "exec", "save.py").stderr, "cannot be written", save)
		require.Equal(t, before, readWorkingDirectory(t), save)
	}
	assert.Contains(t, runCLI(t, "convert", "net-symbol.json", "--params", "net-0003.params", "--output", "blocked-symbol.json").stderr,
		"blocked-symbol.json cannot be written")
	assert.NoFileExists(t, "blocked-0000.params")
}
