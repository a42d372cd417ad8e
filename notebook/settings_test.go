package notebook_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/notebook/notebooktest"
)

func TestReplanPreservesOverrides(t *testing.T) {
	n := notebooktest.New(t)
	n.MustRun(`mx.plan(mx.sym.Variable("x").exp().exp(), x=(100,), passes={"inplace": False})`)
	settings := passes.DefaultSettings()
	settings.Sharing = false
	replanned := n.LastPlanEvent().Replan(settings)
	require.Nil(t, replanned.Err)
	assert.Equal(t, []bool{false, false}, []bool{replanned.Plan.Settings.Sharing, replanned.Plan.Settings.InPlace})
}

func TestSetPassSetting(t *testing.T) {
	for _, c := range []struct{ text, name, value, want string }{
		{"# %%\nimport mxnet as mx\nx = 1\n", "sharing", "off", "# %%\nimport mxnet as mx\nmx.passes(sharing=False)\nx = 1\n"},
		{"mx.passes('mxnet',  # why\n  sharing = False)\n", "sharing", "on", "mx.passes('mxnet',  # why\n  sharing = True)\n"},
		{"mx.passes() # 'x'\nx = (\n", "match-range", "4", "mx.passes(match_range=4) # 'x'\nx = (\n"},
		{"mx.passes(sharing=False)\n", "preset", "MXNet", "mx.passes(preset=\"mxnet\")\n"},
		{"x = 'mx.passes()'\n", "inplace", "0", "mx.passes(inplace=False)\nx = 'mx.passes()'\n"},
		{"", "bulk", "off", "# %%\nmx.passes(bulk=False)\n"},
	} {
		f := mustParse(t, c.text)
		_, err := f.SetPassSetting(0, c.name, c.value)
		require.NoError(t, err)
		assert.Equal(t, c.want, f.String())
	}
	_, err := mustParse(t, "").SetPassSetting(0, "sharing", "exit()")
	assert.ErrorContains(t, err, "on or off")
}

func TestSettingsUsesPrecedingPassesCall(t *testing.T) {
	f := mustParse(t, "mx.passes(preset='none')\nplan()\n# %%\nmx.passes(sharing=False)\nplan()\nmx.passes(sharing=enabled)\n")
	_, err := f.SetPassSetting(2, "sharing", "on")
	require.NoError(t, err)
	first, _ := f.Settings(2)
	second, _ := f.Settings(6)
	assert.Equal(t, []bool{true, false, false, true}, []bool{first.Sharing, first.InPlace, second.Sharing, second.InPlace})
	_, err = f.Settings(0)
	assert.ErrorContains(t, err, "computed")
}
