// Package settingsview renders the controls of the pass settings.
package settingsview

import (
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
)

// ListOverrides returns the name and value of each setting that differs from its preset.
func ListOverrides(settings plan.Settings) [][2]string {
	preset, _ := passes.Preset(settings.Preset) // an unknown preset has everything off
	var overrides [][2]string
	for _, info := range passes.SettingInfos() {
		if info.Value(settings) != info.Value(preset) {
			overrides = append(overrides, [2]string{info.Name, formatValue(info, settings)})
		}
	}
	return overrides
}

// Describe lists the preset and the overrides.
func Describe(settings plan.Settings) string {
	fields := []string{settings.Preset + " preset"}
	for _, override := range ListOverrides(settings) {
		fields = append(fields, override[0]+" "+override[1])
	}
	return strings.Join(fields, ", ")
}

func formatValue(info passes.SettingInfo, settings plan.Settings) string {
	if byteCount, err := strconv.Atoi(info.Value(settings)); err == nil && info.IsSize() {
		return format.ExactSize(byteCount)
	}
	return info.Value(settings)
}

// isPrimary reports whether a setting is shown outside the menu: it refines no other setting, and can affect p.
func isPrimary(info passes.SettingInfo, p *plan.Plan) bool {
	return !info.Detail && !info.IsSize() && (!info.Training || len(p.Options.Grads) > 0)
}

// isSpeedSetting selects the Speed row. The other settings are in the Memory row.
func isSpeedSetting(info passes.SettingInfo) bool {
	return info.Name == "layout" || info.Name == "fuse" || info.Name == "bulk"
}
