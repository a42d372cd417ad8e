package main

import (
	"io"

	"github.com/glassnet/glassnet/core/formats/npy"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/files"
)

type runCommand struct {
	modelFlags
	Output        string `required:"" placeholder:"FILE.npz" help:"The output archive: out:0, out:1..., and with --train also grad:NAME and aux:NAME."`
	RandomWeights bool   `help:"Fill missing weights with seeded values."`
}

func (c *runCommand) Run(h *host) error {
	job, err := h.bindJob(c.modelFlags, c.RandomWeights)
	if err != nil {
		return err
	}
	if err := job.Step(h.ctx); err != nil {
		return err
	}
	results := job.Results()
	for _, result := range results {
		if dense := ndarray.DenseSpec(result.Array.DType(), result.Array.Shape()); result.Array.Storage().IsSparse() {
			if err := job.Runtime().CheckMemoryLimit(dense.Bytes()); err != nil {
				return err.WithNote("%s is sparse, and is written as a dense array", result.Name)
			}
		}
	}
	return h.files.Save(files.Output{Name: c.Output, Write: func(w io.Writer) error { return npy.WriteArchive(w, results) }})
}
