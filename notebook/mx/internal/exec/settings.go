package exec

import (
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// Overrides is a parameter that accepts a dict of pass settings.
type Overrides output.SettingOverrides

// Unpack implements python.Unpacker.
func (s *Overrides) Unpack(m *python.Machine, v python.Value) error {
	var keywords python.Keywords
	if err := m.Convert(v, &keywords); err != nil {
		return err
	}
	for _, keyword := range keywords {
		text, err := python.Str(keyword.Value)
		if err != nil {
			return err
		}
		if keyword.Name == "preset" {
			s.Preset = text
		} else {
			s.Values = append(s.Values, [2]string{keyword.Name, text})
		}
	}
	return nil
}

func (ns *Namespace) setPasses(preset string, overrides Overrides) error {
	overrides.Preset = preset
	settings, err := output.SettingOverrides(overrides).Apply(passes.DefaultSettings())
	if err == nil {
		ns.Settings = settings
	}
	return err
}
