package notebook

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/python"
	"github.com/glassnet/glassnet/notebook/python/token"
)

// SetControl returns source with the value argument replaced in the mx.slider or mx.choice call that has label. value
// is a number, or one of output.Control.Options.
func SetControl(source, label, value string) (string, error) {
	for _, call := range token.FindCalls(Cell{Kind: Code, Source: source}.scanTokens(), "mx.slider", "mx.choice") {
		if text, _ := findArgument(call, 0, "label").Constant(); text != label || findArgument(call, 1, "value") == nil {
			continue
		}
		valueSpan, formatValue := findArgument(call, 1, "value"), formatSliderValue
		if call.Function == "mx.choice" {
			formatValue = formatChoiceValue
		}
		literal := formatValue(call, source, value)
		if literal == "" {
			return "", diag.New("bad-control", "%s cannot be set to %.50q", label, value)
		}
		return valueSpan.Replace(source, literal), nil
	}
	return "", diag.New("bad-control", "the cell has no mx.slider or mx.choice call with the literal label %q", label)
}

// findArgument returns the argument passed by keyword or at index, or nil.
func findArgument(call token.Call, index int, keyword string) token.Span {
	if i := call.KeywordIndex(keyword); i >= 0 {
		return call.Arguments[i].Value
	} else if index < len(call.Arguments) && call.Arguments[index].Keyword == "" {
		return call.Arguments[index].Value
	}
	return nil
}

// formatSliderValue preserves the literal's type, int or float, which determines the slider's step. It returns ""
// unless value is a finite number.
func formatSliderValue(call token.Call, _, value string) string {
	x, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return ""
	}
	current, _ := findArgument(call, 1, "value").Constant()
	if _, err := strconv.ParseInt(current, 0, 64); err == nil && x == math.Trunc(x) {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return python.FormatFloat(x)
}

// formatChoiceValue returns the source text of the matching option, if the call lists it.
func formatChoiceValue(call token.Call, source, value string) string {
	var options []token.Argument
	if list := findArgument(call, 2, "options"); list != nil && list[0].IsOpeningBracket() {
		options, _ = token.ParseItems(list)
	}
	expected, parseErr := strconv.ParseFloat(value, 64)
	i := slices.IndexFunc(options, func(option token.Argument) bool {
		text, isLiteral := option.Value.Constant()
		number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
		return isLiteral && text == value || err == nil && parseErr == nil && number == expected && option.Value[0].Kind != token.String ||
			!isLiteral && strings.ReplaceAll(source[option.Value.Start():option.Value.End()], " ", "") == strings.ReplaceAll(value, " ", "")
	})
	switch current := findArgument(call, 1, "value"); {
	case i >= 0:
		return source[options[i].Value.Start():options[i].Value.End()]
	case current[0].Kind == token.String:
		return strconv.Quote(value)
	}
	return formatSliderValue(call, source, value)
}
