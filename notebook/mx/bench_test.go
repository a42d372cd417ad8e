package mx_test

import (
	"testing"

	"github.com/glassnet/glassnet/examples"
	"github.com/glassnet/glassnet/notebook/notebooktest"
)

// BenchmarkFit times an epoch of 100 steps, with all that Module does around the executor.
func BenchmarkFit(b *testing.B) {
	n := notebooktest.NewWithZoo(b, examples.Networks())
	n.MustRun(`from zoo import mlp
batches = mx.io.NDArrayIter(np.random.rand(6400, 784), np.random.randint(10, size=6400), 64, shuffle=True)
model = mx.mod.Module(mlp.network())`)
	for b.Loop() {
		n.MustRun("model.fit(batches, num_epoch=1)")
	}
}
