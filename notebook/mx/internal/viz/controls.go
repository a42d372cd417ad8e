package viz

import (
	"math"
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *namespace) defineControls(mx *python.Module) {
	mx.AddFunction("slider(label, value, min, max, step=None)", "Returns value, and shows a slider that edits it in this cell's text.",
		func(label string, current python.Value, minimum, maximum float64, step *float64) (python.Value, error) {
			x, err := python.ToFloat(current)
			if _, isInteger := current.(starlark.Int); step == nil && isInteger {
				step = new(1.0)
			} else if step == nil {
				step = new((maximum - minimum) / 100)
			}
			if err != nil || !(minimum <= x && x <= maximum && *step > 0) || math.IsInf(maximum-minimum+*step, 0) {
				return nil, diag.New(python.ValueError, "slider %s: value must be a number from min to max and step must be positive, "+
					"got value=%v, min=%v, max=%v, step=%v", label, current, minimum, maximum, *step)
			}
			text, _ := python.Str(current)
			return current, ns.env.Emit(output.Control{Label: label, Value: text, Min: minimum, Max: maximum, Step: *step})
		}).
		AddFunction("choice(label, value, options)", "Returns value, and shows a menu that edits it in this cell's text.",
			func(label string, current python.Value, options []python.Value) (python.Value, error) {
				texts := sliceutil.Map(append(options, current), func(option python.Value) string { text, _ := python.Str(option); return text })
				control := output.Control{Label: label, Value: texts[len(options)], Options: texts[:len(options)]}
				if !slices.Contains(control.Options, control.Value) {
					return nil, diag.New(python.ValueError, "%s is not among the options of %s", control.Value, label)
				}
				return current, ns.env.Emit(control)
			})
}
