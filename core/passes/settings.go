package passes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/plan"
)

// The presets.
const (
	DefaultPreset = "default"
	// MXNetPreset makes MXNet 1.5.1's decisions, and reserves exactly its bytes.
	MXNetPreset = "mxnet"
	// NoPreset has every optional pass off.
	NoPreset = "none"
)

// Presets lists the presets' names.
func Presets() []string { return []string{DefaultPreset, MXNetPreset, NoPreset} }

// Preset returns the named settings.
func Preset(name string) (plan.Settings, error) {
	s := plan.Settings{
		Preset: strings.ToLower(name), MatchRange: 16, GradSumCap: 8, BulkForward: 15, BulkBackward: 15,
		Planner: plan.Pools, Small: 16 << 20,
	}
	switch s.Preset {
	case DefaultPreset:
		s.Layout, s.CSE, s.Fuse, s.Constants, s.Winograd = true, true, true, true, true
		s.Ordering, s.Lean, s.Slicing, s.Planner = true, true, true, plan.Search
		fallthrough
	case MXNetPreset:
		s.InPlace, s.Sharing, s.AddTo, s.BulkTrain, s.BulkInference = true, true, true, true, true
	case NoPreset:
	default:
		return s, diag.New("bad-setting", "unknown preset %q", name).Suggest(name, Presets())
	}
	if s.Preset == MXNetPreset {
		s.AllocateUnusedOutputs, s.PoolAsFloat32, s.CopyReshapedVariables = true, true, true
		s.DifferentiateAllNodes, s.MXNetFallbacks, s.AddToInPlaceTerms = true, true, true
	}
	return s, nil
}

// DefaultSettings returns the default preset.
func DefaultSettings() plan.Settings {
	s, _ := Preset(DefaultPreset)
	return s
}

func resolveSettings(options plan.Options) plan.Settings {
	if options.Settings == nil {
		return DefaultSettings()
	}
	return *options.Settings
}

// SettingInfo describes one setting, for the command line and the page.
type SettingInfo struct {
	Name, Doc string
	// Training means that the setting affects only a plan with gradients.
	Training bool
	// Detail means that the setting refines another one.
	Detail bool
	// Choices lists the values of an enumerated setting.
	Choices []string

	getSize   func(s *plan.Settings) *int
	getFlags  func(s *plan.Settings) []*bool
	getNumber func(s *plan.Settings) *int
	minNumber int
}

var settingInfos = []SettingInfo{
	{
		Name: "inplace", Doc: inPlaceDoc,
		getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.InPlace} },
	},
	{
		Name: "sharing", Doc: sharingDoc,
		getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.Sharing} },
	},
	{
		Name: "planner", Doc: "Allocates from MXNet's pools of buffers, or places by offset: largest first, by a heuristic, or by an exact search after it.",
		Choices: []string{string(plan.Pools), string(plan.Greedy), string(plan.Heuristic), string(plan.Search)},
	},
	{
		Name: "ordering", Doc: orderingDoc,
		getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.Ordering} },
	},
	{
		Name: "slicing", Doc: slicingDoc,
		getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.Slicing} },
	},
	{
		Name: "lean", Doc: "Eager gradient accumulation, activation compression, and rematerialization of cheap values.",
		Training: true, getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.Lean} },
	},
	{
		Name: "budget", Doc: "The maximum arena size, such as 300MB, reached by rematerialization. 0 is no limit.",
		getSize: func(s *plan.Settings) *int { return &s.Budget },
	},
	{
		Name: "layout", Doc: "Keeps images channels-last between operators, instead of converting inside each.",
		getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.Layout} },
	},
	{
		Name: "fuse", Doc: "Folds BatchNorm, biases, residual additions and activations into the operator before them.",
		getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.Fuse} },
	},
	{
		Name: "addto", Doc: "Accumulates each term directly into a running sum of gradients. Requires inplace.",
		Training: true, getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.AddTo} },
	},
	{
		Name: "mirror", Doc: "MXNet's rematerialization: recomputes cheap operators in the backward pass, instead of keeping their outputs.",
		Training: true, getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.Mirror} },
	},
	{
		Name: "bulk", Doc: "Submits operators to the engine in segments, instead of one at a time.",
		getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.BulkTrain, &s.BulkInference} },
	},
	{
		Name: "winograd", Doc: "Lets 3×3 convolutions use Winograd's algorithm, which needs fewer multiplications but larger packed weights.",
		Detail: true, getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.Winograd} },
	},
	{
		Name: "constants", Doc: constantsDoc,
		Detail: true, getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.Constants} },
	},
	{
		Name: "cse", Doc: cseDoc,
		Detail: true, getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.CSE} },
	},
	{
		Name: "small", Doc: "The arena size up to which micro-batching is skipped. lean rematerializes only above four times this size.",
		Detail: true, getSize: func(s *plan.Settings) *int { return &s.Small },
	},
	{
		Name: "match-range", Doc: "In a pool, a free buffer is reused if it is within this factor of the size needed. 0 never reuses.",
		Detail: true, getNumber: func(s *plan.Settings) *int { return &s.MatchRange },
	},
	{
		Name: "grad-sum-cap", Doc: "A gradient with at least this many terms is summed one term at a time.",
		Training: true, Detail: true, getNumber: func(s *plan.Settings) *int { return &s.GradSumCap },
	},
	{
		Name: "bulk-inference", Doc: "Bulk execution, for plans without gradients.",
		Detail: true, getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.BulkInference} },
	},
	{
		Name: "bulk-train", Doc: "Bulk execution, for plans with gradients.",
		Training: true, Detail: true, getFlags: func(s *plan.Settings) []*bool { return []*bool{&s.BulkTrain} },
	},
	{
		Name: "bulk-forward", Doc: "The maximum number of operators in a forward segment, in training.",
		Training: true, Detail: true, getNumber: func(s *plan.Settings) *int { return &s.BulkForward }, minNumber: 1,
	},
	{
		Name: "bulk-backward", Doc: "The maximum number of operators in a backward segment.",
		Training: true, Detail: true, getNumber: func(s *plan.Settings) *int { return &s.BulkBackward }, minNumber: 1,
	},
}

// SettingInfos lists every setting.
func SettingInfos() []SettingInfo { return settingInfos }

// IsFlag reports whether the setting is "on" or "off".
func (info SettingInfo) IsFlag() bool { return info.getFlags != nil }

// IsSize reports whether the setting is a number of bytes, for which ApplySetting accepts a unit.
func (info SettingInfo) IsSize() bool { return info.getSize != nil }

// Value returns the setting's value in s, in the format that ApplySetting accepts.
func (info SettingInfo) Value(s plan.Settings) string {
	switch {
	case info.Choices != nil:
		return string(s.Planner)
	case info.IsSize():
		return strconv.Itoa(*info.getSize(&s))
	case !info.IsFlag():
		return strconv.Itoa(*info.getNumber(&s))
	}
	for _, flag := range info.getFlags(&s) {
		if *flag {
			return "on"
		}
	}
	return "off"
}

// ApplySetting changes one setting by name. Names and values are case-insensitive, and "_" equals "-".
func ApplySetting(s *plan.Settings, name, value string) error {
	name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
	value = strings.ToLower(strings.TrimSpace(value))
	var names []string
	for _, info := range settingInfos {
		if info.Name == name {
			return info.parseInto(s, value)
		}
		names = append(names, info.Name)
	}
	return diag.New("bad-setting", "unknown setting %q", name).Suggest(name, names)
}

func (info SettingInfo) parseInto(s *plan.Settings, value string) error {
	switch {
	case info.Choices != nil:
		if !slices.Contains(info.Choices, value) {
			return diag.New("bad-setting", "%s must be one of %s, not %q", info.Name, strings.Join(info.Choices, ", "), value)
		}
		s.Planner = plan.Planner(value)
		return nil
	case info.IsSize():
		bytes, err := diag.ParseBytes(value)
		if err == nil {
			*info.getSize(s) = bytes
		}
		return err
	case !info.IsFlag():
		number, err := strconv.ParseUint(value, 10, 15)
		if err != nil || int(number) < info.minNumber {
			return diag.New("bad-setting", "%s must be an integer from %d to 32767, not %q", info.Name, info.minNumber, value)
		}
		*info.getNumber(s) = int(number)
		return nil
	}
	isOn, err := strconv.ParseBool(strings.NewReplacer("on", "true", "off", "false").Replace(value))
	if err != nil {
		return diag.New("bad-setting", "%s must be on or off, not %q", info.Name, value)
	}
	for _, flag := range info.getFlags(s) {
		*flag = isOn
	}
	return nil
}
