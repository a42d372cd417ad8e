package notebook_test

import (
	"bytes"
	"image"
	"image/png"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/notebook/notebooktest"
)

func newNotebookWithDataFiles(t *testing.T) *notebooktest.Notebook {
	n := notebooktest.New(t)
	var gray bytes.Buffer
	require.NoError(t, png.Encode(&gray, &image.Gray{Pix: []byte{0, 10, 20, 30, 40, 50, 60, 70}, Stride: 4, Rect: image.Rect(0, 0, 4, 2)}))
	n.Files.Put("a.png", gray.Bytes())
	n.Files.Put("x.csv", []byte("a;b;c;d\r\n1,5;2;3;4\r\n5;6;7;8\r\n9;10;11;12\r\n"))
	n.Files.Put("y.csv", []byte("0\n1\n0\n"))
	n.Files.Put("x.libsvm", []byte("1 3:2 1:4\n0 2:1\n"))
	return n
}

func TestCellsLoadDataFiles(t *testing.T) {
	for source, expected := range map[string]string{
		`b = mx.io.CSVIter(data_csv="x.csv", data_shape=(2, 2), label_csv="y.csv", batch_size=2).next()
print(b.data[0].asnumpy()[0].tolist(), b.label[0].asnumpy().tolist())`: "[[1.5, 2.0], [3.0, 4.0]] [0.0, 1.0]",
		`b = mx.io.LibSVMIter(data_libsvm="x.libsvm", data_shape=(3,), batch_size=2, first_index=1).next()
print(b.data[0].stype, b.data[0].asnumpy().tolist())`: "numbered from 1 as requested\ncsr [[4.0, 0.0, 2.0], [0.0, 1.0, 0.0]]",
		`print(mx.nd.load("x.libsvm")["data"].shape)`:                                        "(2, 4)",
		`print(mx.image.resize_short(mx.image.imread("a.png", 0), 1, 3).asnumpy().tolist())`: "[[[25], [45]]]",
		`crop, bounds = mx.image.center_crop(mx.image.imread("a.png"), (2, 2))
print(bounds, mx.image.color_normalize(crop, mx.nd.array([0, 10, 20]), mx.nd.array([2])).asnumpy()[0][0].tolist())`: "(1, 0, 2, 2) [5.0, 0.0, -5.0]",
		`m = mx.mod.Module(mx.sym.SoftmaxOutput(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2), name="softmax"))
rows = mx.io.LibSVMIter("x.libsvm", (4,), 2)
m.fit(rows, num_epoch=20, optimizer_params={"learning_rate": 1})
print(m.score(rows, "acc"))`: "1.0)]",
	} {
		assert.Contains(t, newNotebookWithDataFiles(t).MustRun(source), expected)
	}
}
