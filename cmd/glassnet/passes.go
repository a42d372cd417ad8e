package main

import (
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

type passesCommand struct{}

func (passesCommand) Run(h *host) error {
	t, header := h.newTable(), []any{"setting"}
	var presets []plan.Settings
	for _, name := range passes.Presets() {
		settings, err := passes.Preset(name)
		if err != nil {
			return err
		}
		header, presets = append(header, name), append(presets, settings)
	}
	t.writeRow(append(header, "meaning")...)
	for _, setting := range passes.SettingInfos() {
		row := []any{setting.Name}
		for _, settings := range presets {
			row = append(row, setting.Value(settings))
		}
		t.writeRow(append(row, setting.Doc)...)
	}
	return t.Flush()
}
