package examples_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/examples"
	"github.com/glassnet/glassnet/notebook/notebooktest"
)

func TestListHasValidTitlesSummariesAndLinks(t *testing.T) {
	list, linkPattern := examples.List(), regexp.MustCompile(`\[([^]]*)\]\(\?example=([^)]*)\)`)
	assert.Equal(t, examples.Welcome, list[0].Name)
	for i, example := range list {
		assert.Regexp(t, `^[A-Z][^\n]{2,40}$`, example.Title)
		assert.Regexp(t, `^[A-Z][^*`+"`"+`]{20,120}\.$`, example.Summary)
		if example.Group != examples.Lessons {
			continue
		}
		assert.Equal(t, i+1, example.Number)
		if next := list[i+1]; next.Group == examples.Lessons {
			text, err := examples.Read(example.Name)
			require.NoError(t, err)
			assert.Equal(t, []string{next.Title, next.Name}, linkPattern.FindStringSubmatch(text)[1:], "the link to the next lesson")
		}
	}
	_, err := examples.Read("welcom")
	assert.ErrorContains(t, err, "did you mean welcome?")
}

func TestZooPlansWithoutFallbacks(t *testing.T) {
	for _, example := range examples.List() {
		if example.Group == examples.Zoo {
			t.Run(example.Name, func(t *testing.T) {
				openLesson(t, example.Name).checkClaim(example.Title, "shown.flops and not shown.fallbacks")
			})
		}
	}
}

// The counts are those of torchvision's networks of the same names.
func TestZooParameterCountsMatchTorchvision(t *testing.T) {
	n := notebooktest.NewWithZoo(t, examples.Networks())
	n.MustRun("import zoo")
	assert.ErrorContains(t, n.MustFail("from zoo import resnt"), "did you mean resnet?")
	for network, expected := range map[string]int{
		"resnet.network(18)": 11_689_512, "resnet.network(50)": 25_557_032, "mobilenet.network()": 3_504_872,
	} {
		assert.Equal(t, fmt.Sprintln(expected),
			n.MustRun("import math\nsum(math.prod(s) for s in zoo."+network+".infer_shape(data=(1, 3, 224, 224))[0][1:-1])"), network)
	}
}

func TestZooSequenceAndSparseNetworksConverge(t *testing.T) {
	notebooktest.NewWithZoo(t, examples.Networks()).MustRun(`
from zoo import factorization_machine, lstm, transformer
words = np.random.randint(4, size=(64, 3))
pairs = np.random.randint(2, size=(64, 2))
features = mx.nd.array(np.concatenate([pairs, 1 - pairs], axis=1)).tostype("csr")
for net, x, y, right in [
    (lstm.network(3, width=16, words=4), words, words[:, [0, 0, 1]], lambda p: p.argmax(axis=-1)),  # the word before
    (transformer.network(3, layers=1, width=16, heads=2, words=4, classes=4), words, words[:, 1], lambda p: p.argmax(axis=-1)),
    (factorization_machine.network(4, factors=2), features, pairs.sum(axis=1) == 1, lambda p: p[:, 0] > 0.5),  # exclusive or
]:
    model, batches = mx.mod.Module(net, label_names=net.list_arguments()[-1:]), mx.io.NDArrayIter(x, y, 32)
    model.fit(batches, eval_metric="loss", initializer=mx.init.Normal(0.3), optimizer="adam",
              optimizer_params={"learning_rate": 0.05}, num_epoch=30)
    assert (right(model.predict(batches).asnumpy()) == y).mean() > 0.95, net.list_arguments()
assert not mx.fallbacks()`)
}
