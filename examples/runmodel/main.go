// Runmodel loads a model and an input from the working directory, and prints the first ten outputs.
//
//	runmodel net-symbol.json data=images.npy
//	runmodel model.onnx input=photo.jpg
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/glassnet/glassnet/core/workload"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: runmodel MODEL NAME=FILE...")
	}
	job, err := workload.Load(os.DirFS("."), workload.Flags{Model: os.Args[1], Input: os.Args[2:]})
	if err != nil {
		log.Fatal(err)
	}
	if err := job.Step(context.Background()); err != nil {
		log.Fatal(err)
	}
	scores := job.Outputs()[0].Float64s()
	fmt.Printf("%.2f\n", scores[:min(10, len(scores))])
}
