package notebook

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/notebook/python/token"
)

// PresetKeyword is the name argument of SetPassSetting that selects a preset.
const PresetKeyword = "preset"

// scanTokens returns a code cell's tokens up to the first syntax error, so that the calls above it are still found.
func (c Cell) scanTokens() []token.Token {
	if c.Kind != Code {
		return nil
	}
	tokens, _ := token.Scan(c.Source, c.startLocation())
	return tokens
}

// findPassesCall returns the last unindented mx.passes call before line, or in the whole file if line is 0. cellIndex
// is -1 if none exists.
func (f *File) findPassesCall(line int) (cellIndex int, call token.Call) {
	for i, c := range slices.Backward(f.Cells) {
		if !strings.Contains(c.Source, "passes") {
			continue
		}
		for _, call := range slices.Backward(token.FindCalls(c.scanTokens(), "mx.passes")) {
			if location := call.Span[0].Location; location.Column == 1 && (line == 0 || location.Line < line) {
				return i, call
			}
		}
	}
	return -1, token.Call{}
}

// Settings returns the pass settings that the source specifies at line, or at the end of the notebook if line is 0. It
// fails if the effective mx.passes call has a non-literal argument.
func (f *File) Settings(line int) (plan.Settings, error) {
	f.Renumber()
	_, call := f.findPassesCall(line)
	return parseSettings(call.Arguments)
}

func parseSettings(arguments []token.Argument) (plan.Settings, error) {
	settings := passes.DefaultSettings()
	for _, isPresetPhase := range []bool{true, false} {
		for _, argument := range arguments {
			if isPreset(argument) != isPresetPhase {
				continue
			}
			var err error
			if value, isLiteral := argument.Value.Constant(); !isLiteral {
				err = diag.New("bad-setting", "cannot read a computed setting from the source: the mx.passes argument is not a literal")
			} else if isPresetPhase {
				settings, err = passes.Preset(value)
			} else {
				err = passes.ApplySetting(&settings, argument.Keyword, value)
			}
			if err != nil {
				return passes.DefaultSettings(), diag.From("bad-setting", err).At(argument.Span[0].Location)
			}
		}
	}
	return settings, nil
}

func isPreset(a token.Argument) bool { return cmp.Or(a.Keyword, PresetKeyword) == PresetKeyword }

// SetPassSetting edits the mx.passes call in effect at line, as defined by Settings, and returns the index of its cell.
// If none exists, it inserts one in the first code cell, which shifts later lines by one. name and value are as for
// passes.Settings.Set. Setting a preset removes the call's other arguments.
func (f *File) SetPassSetting(line int, name, value string) (int, error) {
	keyword, literal, err := formatSetting(name, value)
	if err != nil {
		return 0, err
	}
	f.Renumber()
	defer f.Renumber()
	newCall := "mx.passes(" + keyword + "=" + literal + ")"
	i, call := f.findPassesCall(line)
	switch {
	case i < 0:
		return f.insertAfterImports(newCall), nil
	case keyword == PresetKeyword:
		f.Cells[i].Source = call.Span.Replace(f.Cells[i].Source, newCall)
	default:
		f.Cells[i].Source = call.SetKeyword(f.Cells[i].Source, keyword, literal)
	}
	return i, nil
}

// formatSetting validates a setting and returns it as a Python keyword and literal.
func formatSetting(name, value string) (keyword, literal string, err error) {
	keyword = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
	if keyword == PresetKeyword {
		settings, err := passes.Preset(value)
		return keyword, strconv.Quote(settings.Preset), err
	}
	settings := passes.DefaultSettings()
	if err := passes.ApplySetting(&settings, name, value); err != nil {
		return "", "", err
	}
	for _, info := range passes.SettingInfos() {
		if strings.ReplaceAll(info.Name, "-", "_") == keyword {
			if literal = info.Value(settings); info.Choices != nil {
				literal = strconv.Quote(literal)
			} else if info.IsSize() && literal != strings.TrimSpace(value) {
				literal = strconv.Quote(strings.TrimSpace(value)) // value has a unit suffix
			} else {
				literal = strings.NewReplacer("on", "True", "off", "False").Replace(literal)
			}
		}
	}
	return keyword, literal, nil
}

// insertAfterImports inserts statement after the leading imports of the first code cell, and returns the cell's index.
func (f *File) insertAfterImports(statement string) int {
	i := slices.IndexFunc(f.Cells, func(c Cell) bool { return c.Kind == Code })
	if i < 0 {
		f.Cells = append(f.Cells, Cell{Kind: Code, Source: statement})
		return len(f.Cells) - 1
	}
	c, lineIndex := &f.Cells[i], 0
	for _, s := range token.SplitStatements(c.scanTokens()) {
		if !s[0].Is("import", "from") {
			break
		}
		lineIndex = s[len(s)-1].Location.Line - c.Line + 1
	}
	c.Source = strings.TrimRight(strings.Join(slices.Insert(strings.Split(c.Source, "\n"), lineIndex, statement), "\n"), "\n")
	return i
}
