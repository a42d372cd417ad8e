package base

import (
	"math"

	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// Displayable is a value that has a richer cell output than its repr.
type Displayable interface {
	// Render returns a nil output if the value has already been displayed.
	Render() (output.Output, error)
}

// Display emits the rendered output or the repr of v, unless v is None.
func (env *Env) Display(v python.Value) error {
	if s, ok := v.(Displayable); ok {
		rendered, err := s.Render()
		if rendered == nil || err != nil {
			return err
		}
		return env.Emit(rendered)
	}
	text, err := python.Repr(v)
	if v == python.None || err != nil {
		return err
	}
	return env.Emit(output.Text{Text: text + "\n"})
}

// EmitPoint emits p unless a coordinate is NaN or infinite, which JSON cannot encode.
func (env *Env) EmitPoint(p output.Point) error {
	if math.IsNaN(p.X+p.Y) || math.IsInf(p.X+p.Y, 0) {
		return nil
	}
	return env.Emit(p)
}
