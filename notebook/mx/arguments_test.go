package mx_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/internal/fixtures"
	"github.com/glassnet/glassnet/notebook/notebooktest"
)

func TestOutputMatchesMXNet(t *testing.T) {
	printed := notebooktest.New(t).MustRun(string(fixtures.Read(t, "testdata/parity.py")))
	assert.Equal(t, string(fixtures.Read(t, "testdata/parity.txt")), printed)
}

// findUnreadParameters lists the parameters that a Go file's functions discard, other than those of the types Ignored and
// Unsupported. It skips the functions whose signatures an interface or a callback type dictates.
func findUnreadParameters(t *testing.T, filename string, source []byte) (unread []string) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, filename, source, parser.SkipObjectResolution)
	require.NoError(t, err)
	check := func(signature *ast.FuncType, body *ast.BlockStmt) {
		used := map[string]bool{}
		ast.Inspect(body, func(n ast.Node) bool {
			if name, ok := n.(*ast.Ident); ok {
				used[name.Name] = name.Name != "_"
			}
			return true
		})
		for i, field := range signature.Params.List {
			typeName := types.ExprString(field.Type)
			// An unnamed first parameter is the receiver of a method that does nothing.
			isUnread := len(field.Names) == 0 && i > 0 ||
				slices.ContainsFunc(field.Names, func(name *ast.Ident) bool { return !used[name.Name] })
			if isUnread && !unreadParameterType.MatchString(typeName) {
				unread = append(unread, fmt.Sprintf("%v: %s", positions.Position(field.Pos()), typeName))
			}
		}
	}
	callbacks := map[ast.Expr]bool{}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			for _, argument := range n.Args {
				callbacks[argument] = !bindingFactories.MatchString(types.ExprString(n.Fun))
			}
		case *ast.FuncDecl:
			if !slices.Contains([]string{"Unpack", "CallInternal", "ApplyOperator"}, n.Name.Name) {
				check(n.Type, n.Body)
			}
		case *ast.FuncLit:
			if !callbacks[n] {
				check(n.Type, n.Body)
			}
		}
		return true
	})
	return unread
}

var unreadParameterType = regexp.MustCompile(`^(base\.)?(Unsupported|Ignored\[.*\])$`)

var bindingFactories = regexp.MustCompile(`\.(AddFunction|NewFunction|AddMethod|SetConstructor|AddSetter|New(OptionalArgs|Raw)Function|defineFuncAndMethod)$`)

func TestBindingsReadEveryParameter(t *testing.T) {
	const sample = `package mx; var _ = module.AddFunction("f(a, b, c, d)", "", func(a, b int, _ bool, _ base.Ignored[bool]) int { return a })`
	require.Equal(t, []string{"sample:1:66: int", "sample:1:76: bool"}, findUnreadParameters(t, "sample", []byte(sample)))

	var checked []string
	require.NoError(t, filepath.WalkDir(".", func(filename string, _ fs.DirEntry, err error) error {
		if filename == filepath.Join("internal", "train") {
			return fs.SkipDir // has no bindings
		}
		if strings.HasSuffix(filename, ".go") && !strings.HasSuffix(filename, "_test.go") {
			checked = append(checked, filepath.ToSlash(filename))
			assert.Empty(t, findUnreadParameters(t, filename, fixtures.Read(t, filename)), "read it, or give it the type base.Ignored or base.Unsupported")
		}
		return err
	}))
	assert.Contains(t, checked, "internal/nd/namespace.go")
}

func TestLibraryFunctionsReadEveryParameter(t *testing.T) {
	definition := regexp.MustCompile(`(?m)^def (\w+)\((.*)\):\n(?: {4}".*"\n)?((?: {4}.*\n)+)`)
	filenames, err := filepath.Glob("library/*.py")
	require.NoError(t, err)
	for _, filename := range filenames {
		functions := definition.FindAllStringSubmatch(string(fixtures.Read(t, filename)), -1)
		require.NotEmpty(t, functions, filename)
		for _, function := range functions {
			for _, name := range parseParameterNames(function[2]) {
				assert.Regexp(t, `\b`+name+`\b`, function[3], "%s: %s does not read %s", filename, function[1], name)
			}
		}
	}
}

var parameterName = regexp.MustCompile(`(?:^|, )\**([A-Za-z_]\w*)`)

func parseParameterNames(parameters string) (names []string) {
	for _, match := range parameterName.FindAllStringSubmatch(parameters, -1) {
		names = append(names, match[1])
	}
	return names
}

// A function may lack the last positional parameters of the original, or add its own after them.
func TestPositionalParameterOrderMatchesMXNetAndNumPy(t *testing.T) {
	n := notebooktest.New(t)
	n.MustRun(setupSource + `
Module, Symbol, NDArray, ndarray = mx.mod.Module(net), net, a, np.ones(1)
Executor, Optimizer, EvalMetric = net.simple_bind(data=(1, 2)), mx.optimizer.SGD(), mx.metric.MSE()`)
	for line := range strings.Lines(string(fixtures.Read(t, "testdata/signatures.txt"))) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		fields := strings.Fields(line)
		function, expected := fields[0], fields[1:]
		help, found := n.Help(function, len(function))
		require.True(t, found, function)
		_, parameters, _ := strings.Cut(help.Signature, "(")
		parameters, _, _ = strings.Cut(parameters, "*")
		actual := parseParameterNames(parameters)
		count := min(len(actual), len(expected))
		assert.True(t, slices.Equal(expected[:count], actual[:count]), "%s: expected %v, got %v", function, expected, actual)
	}
}

func TestUnsupportedArgumentsAreRejectedByName(t *testing.T) {
	n := notebooktest.New(t)
	n.MustRun(setupSource + `
model = mx.mod.Module(net)
model.fit(batches, num_epoch=1)
executor = net.simple_bind(data=(1, 2))
executor.forward(is_train=True)`)
	for source, expected := range map[string]string{
		`executor.backward(is_train=False)`:                                    "backward(is_train=False) needs forward(is_train=False)",
		`executor.set_monitor_callback(print, True)`:                           "monitor_all: argument is not supported",
		`model.bind([("data", (1, 2))], shared_module=model)`:                  "shared_module: argument is not supported",
		`model.init_optimizer("dist_sync")`:                                    `kvstore: expected "local", "device" or None, got "dist_sync"`,
		`model.init_optimizer("local", mx.optimizer.SGD(), {"wd": 1}, True)`:   "optimizer_params applies only to an optimizer that is given by name",
		`model.fit(mx.io.NDArrayIter(a, a, 8, False, "discard"), num_epoch=1)`: "no full batch: batch_size is 8, and it has 2 examples",
		`mx.io.NDArrayIter(a, batch_size=10**12)`:                              "the operation needs",
		`mx.io.DataBatch([a], labels=[a])`:                                     "no parameter labels",
		`mx.io.DataDesc("x", (3,), layout="TNC")`:                              `layout "TNC" has the batch on axis 1`,
		`mx.optimizer.RMSProp(centered=True)`:                                  "only centered=False",
		`model.score(batches, mx.metric.Accuracy(output_names=["x"]))`:         `output_names has "x", but the module has only [softmax_output]`,
		`mx.metric.create(mx.metric.MSE(), name="x")`:                          "takes no arguments",
		`mx.metric.F1(average="binary")`:                                       "average must be macro or micro",
		`model.init_params('["zero", {"value": 3}]')`:                          "Zero has no option value",
		`mx.nd.relu(a, ctx=mx.cpu(1))`:                                         `unknown attribute "ctx"`,
		`mx.sym.relu(s, attr={"weight_lr_mult": "0"})`:                         "weight_lr_mult is not supported",
		`mx.nd.sparse.csr_matrix((2, 3), shape=(4, 4))`:                        "arg1 is the shape (2, 3), but shape is (4, 4)",
		`mx.viz.plot_network(net, "title", {"data": (1, 2)})`:                  "save_format: expected a str",
		`net.infer_shape((1, 2), data=(3, 2))`:                                 "data is given both by position and by name",
		`a.reshape(3, 2, shape=(1,))`:                                          "shape twice",
		`a[[0, 1], [0, 1, 2]]`:                                                 "shapes (2,) and (3,) do not broadcast",
		`a[np.zeros((10**6, 1), int), np.zeros(10**6, int)]`:                   "the operation needs",
		`np.sum(np.ones(2), out=np.ones(1))`:                                   "out: argument is not supported",
		`np.linalg.norm(np.eye(2), 2)`:                                         "ord=2",
	} {
		assert.Contains(t, n.MustFail(source).Error(), expected, source)
	}
}

func TestIntegerPixelsAreConvertedForFloatParameters(t *testing.T) {
	assert.Equal(t, "[[100.]]\n", notebooktest.New(t).MustRun(`
model = mx.mod.Module(mx.sym.FullyConnected(mx.sym.Variable("data") / 255, num_hidden=1), label_names=None)
model.bind([mx.io.DataDesc("data", (1, 2), "uint8")], for_training=False)
model.init_params(mx.init.Constant(255))
print(model.predict(mx.nd.array([[99, 1]], dtype="uint8")).asnumpy().round())`))
}

func TestFileIteratorsApplyTheirOptions(t *testing.T) {
	n := notebooktest.New(t)
	n.Files.Put("rows.csv", []byte("1\n2\n3\n4\n"))
	assert.Regexp(t, `(?s)\[4. 1. 2.\] 2\n.*\[4. 2. 3.\] 2\n`, n.MustRun(`
for round_batch in [True, False]:
    last = list(mx.io.CSVIter("rows.csv", (1,), 3, round_batch=round_batch))[-1]
    print(last.data[0].asnumpy().ravel(), last.pad)`))

	n.Files.Put("images", []byte{0, 0, 8, 3, 0, 0, 0, 4, 0, 0, 0, 1, 0, 0, 0, 1, 0, 64, 128, 192})
	n.Files.Put("labels", []byte{0, 0, 8, 1, 0, 0, 0, 4, 6, 7, 8, 9})
	n.MustRun(`
part = mx.io.MNISTIter("images", "labels", 2, False, num_parts=2, part_index=1, dtype="float64", label_name="y", input_shape=(1, 1, 1))
batch = part.next()
assert batch.data[0].asnumpy().ravel().tolist() == [0.5, 0.75] and batch.data[0].dtype == np.float64
assert batch.label[0].asnumpy().tolist() == [8, 9] and part.provide_label[0].name == "y"
def get_order(seed):
    return tuple(mx.io.MNISTIter("images", "labels", 4, seed=seed).next().label[0].asnumpy().tolist())
assert all(get_order(seed) == get_order(seed) for seed in range(8)) and len({get_order(seed) for seed in range(8)}) > 1`)
	assert.Contains(t, n.MustFail(`mx.io.MNISTIter("images", "labels", input_shape=(1,))`).Message, "an image has shape (1, 1, 1)")
}
