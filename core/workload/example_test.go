package workload_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/workload"
)

func Example() {
	runtime, _ := executor.NewRuntime(executor.Config{})
	model, err := workload.Open(runtime, os.DirFS("../../testdata/reference/files"), workload.Flags{
		Model: "fashion-lenet-symbol.json", Input: []string{"data=fashion-lenet-images.npy"},
	})
	if err != nil {
		log.Fatal(err)
	}
	job, err := model.Bind(false)
	if err != nil {
		log.Fatal(err)
	}
	if err := job.Step(context.Background()); err != nil {
		log.Fatal(err)
	}
	scores := ndarray.Values[float32](job.Outputs()[0])[:10]
	fmt.Println("the first image is of class", slices.Index(scores, slices.Max(scores)))
	// Output: the first image is of class 9
}
