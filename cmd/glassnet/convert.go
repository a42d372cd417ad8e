package main

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/files/disk"
)

type convertCommand struct {
	modelFlags
	Output        string `required:"" placeholder:"FILE" help:"NAME.onnx, or PREFIX-symbol.json, whose weights are written to PREFIX-0000.params."`
	RandomWeights bool   `help:"Fill missing weights with seeded values."`
}

func (c *convertCommand) Run(h *host) error {
	name := strings.ToLower(c.Output)
	switch {
	case c.Train:
		return diag.New("bad-flag", "convert saves a model for inference, so it does not take --train")
	case c.Preset != passes.DefaultPreset || len(c.Set) > 0 || c.Budget != "" || c.Device != "cpu":
		return diag.New("bad-flag", "a saved model holds no plan, so convert does not take --preset, --set, --budget or --device")
	case !strings.HasSuffix(name, ".onnx") && !strings.HasSuffix(name, "-symbol.json"):
		return diag.New("bad-flag", "--output must end in .onnx or -symbol.json, got %q", c.Output)
	}
	_, w, err := h.openWorkload(c.modelFlags)
	if err != nil {
		return err
	}
	var model, weights func(io.Writer) error
	if strings.HasSuffix(name, ".onnx") {
		model, err = w.ToONNX(c.RandomWeights)
	} else {
		model, weights, err = w.ToMXNet(c.RandomWeights)
	}
	if err != nil {
		return diag.InFile(c.Model, err)
	}
	h.printNotes(w.Notes...)
	if strings.HasSuffix(name, ".onnx") {
		return h.files.Save(files.Output{Name: c.Output, Write: model})
	}
	return c.saveCheckpoint(h, model, weights)
}

// saveCheckpoint writes the symbol last, so that a failure cannot pair it with stale weights. weights may be nil.
func (c *convertCommand) saveCheckpoint(h *host, symbol, weights func(io.Writer) error) error {
	if err := h.files.CheckOutputs(c.Output); err != nil {
		return err
	}
	params := files.Output{Name: c.Output[:len(c.Output)-len("symbol.json")] + "0000.params", Write: weights}
	for _, checkpoint := range workload.ListCheckpoints(inputFS{&h.files}, c.Output) {
		if weights == nil || filepath.Base(checkpoint) != filepath.Base(params.Name) {
			return diag.New("file-exists", "%s exists, and would be loaded as the weights of %s", checkpoint, c.Output).
				WithHint("remove it, or choose another name for the output")
		}
	}
	outputs := []files.Output{{Name: c.Output, Write: symbol}}
	if weights != nil {
		if err := disk.CheckImplicitOutput(params); err != nil {
			return err
		}
		outputs = slices.Insert(outputs, 0, params)
	}
	return h.files.Save(outputs...)
}
