package passes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
)

func TestApplySettingNormalizesAndValidatesInput(t *testing.T) {
	assert.Equal(t, passtest.NewSettings(t, "default", "inplace=off", "match-range=2"), passtest.NewSettings(t, "Default", "InPlace=False", "match_range= 2"))
	s := passes.DefaultSettings()
	assert.ErrorContains(t, passes.ApplySetting(&s, "sharring", "on"), "did you mean sharing?")
	assert.ErrorContains(t, passes.ApplySetting(&s, "sharing", "maybe"), "on or off")
	assert.ErrorContains(t, passes.ApplySetting(&s, "bulk-forward", "0"), "from 1 to")
	for _, info := range passes.SettingInfos() {
		before := s
		require.NoError(t, passes.ApplySetting(&s, info.Name, info.Value(s)))
		assert.Equal(t, before, s)
	}
}

func TestPresetNameDoesNotAffectPlan(t *testing.T) {
	g := passtest.NewResidualBlock(t)
	for _, preset := range passes.Presets() {
		settings := passtest.NewSettings(t, preset)
		options := passtest.WithSettings(passtest.WithGradients(passtest.WithData(2, 3, 6, 6), g, "data"), settings)
		expected := passtest.MustBuild(t, g, options).String()
		for _, settings.Preset = range passes.Presets() {
			assert.Equal(t, expected, passtest.MustBuild(t, g, options).String(), "%s named %s", preset, settings.Preset)
		}
	}
}
