// Package workload builds plan options or a bound executor from a model's files and the flags of plan, run and bench.
// It reads only through an fs.FS, so the command line and the browser share it.
package workload

import (
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// Flags selects a model, its inputs and its pass settings. The struct tags define the command-line flags.
type Flags struct {
	Model    string   `arg:"" help:"A -symbol.json or .onnx file."`
	Params   string   `placeholder:"FILE" help:"A .params or .npz file of weights, which may also hold inputs. Defaults to the latest PREFIX-NNNN.params next to PREFIX-symbol.json."`
	Input    []string `sep:"none" placeholder:"NAME=FILE" help:"An input's values: .npy, .npz (SciPy's too), .params, ONNX .pb, IDX, CSV, LibSVM, PNG or JPEG."`
	Shape    []string `sep:"none" placeholder:"NAME=1,3,224,224" help:"The shape of an input that has no file. It is filled with seeded values. NAME may also be a named dimension of an ONNX model, with one size."`
	Stype    []string `sep:"none" placeholder:"NAME=csr" help:"An input's storage type: default, row_sparse or csr."`
	Train    bool     `help:"Run the forward and backward passes. Every float parameter gets a gradient; inputs and frozen constants get none."`
	Grad     []string `sep:"none" placeholder:"NAME=write|add|null" help:"Override a gradient request. Later flags take precedence, and * matches every float argument."`
	HeadGrad []string `sep:"none" placeholder:"FILE" help:"The gradient of each output, in order. Defaults to ones."`
	Preset   string   `default:"default" placeholder:"default|mxnet|none" help:"The preset of pass settings."`
	Set      []string `sep:"none" placeholder:"NAME=VALUE" help:"Override one pass setting. 'glassnet passes' lists them."`
	Budget   string   `placeholder:"300MB" help:"The maximum arena size. Values are rematerialized to fit. A number without a unit is in bytes."`
	Device   string   `default:"cpu" help:"The device: cpu, cpu_pinned or cpu_shared. plan also accepts gpu."`
	DataFlags
}

// Settings returns the preset with Budget and Set applied.
func (f Flags) Settings() (plan.Settings, error) {
	if f.Preset == "" {
		f.Preset = passes.DefaultPreset
	}
	settings, err := passes.Preset(f.Preset)
	if err != nil {
		return settings, err
	}
	if f.Budget != "" {
		if err := passes.ApplySetting(&settings, "budget", f.Budget); err != nil {
			return settings, diag.From("bad-flag", err).WithNote("in the value of --budget")
		}
	}
	return settings, forEachAssignment("set", f.Set, strings.Index, func(name, value string) error {
		return passes.ApplySetting(&settings, name, value)
	})
}

// forEachAssignment splits each NAME=VALUE at the "=" that findSeparator returns, and calls apply.
func forEachAssignment(flag string, assignments []string, findSeparator func(s, sep string) int, apply func(name, value string) error) error {
	for _, assignment := range assignments {
		separator := findSeparator(assignment, "=")
		if separator <= 0 {
			return diag.New("bad-flag", "--%s needs NAME=VALUE, not %q", flag, assignment)
		}
		if err := apply(assignment[:separator], assignment[separator+1:]); err != nil {
			e := diag.From("bad-flag", err)
			if e.Location.File == "" {
				e.Message = "--" + flag + " " + assignment + ": " + e.Message
			}
			return e
		}
	}
	return nil
}

// parseShape reads "32,3,224,224", and also "(32, 3)" and "32x3".
func parseShape(text string) (ndarray.Shape, error) {
	shape := ndarray.Shape{}
	for _, dim := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("()[], xX×", r) }) {
		size, err := strconv.ParseUint(dim, 10, 62)
		if err != nil {
			return nil, diag.New("bad-flag", "%q is not a size", dim)
		}
		shape = append(shape, int(size))
	}
	return shape, shape.CheckLimits()
}

// ParseRequest reads a gradient request: write, add or null.
func ParseRequest(text string) (graph.Request, error) {
	for _, request := range []graph.Request{graph.Write, graph.Add, graph.Null} {
		if strings.EqualFold(text, request.String()) {
			return request, nil
		}
	}
	return graph.Null, diag.New("bad-request", "a gradient request must be write, add or null, got %q", text)
}
