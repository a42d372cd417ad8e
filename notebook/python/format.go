package python

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
)

// formatSpec is a parsed Python format specification. printf-style formats are translated to it.
type formatSpec struct {
	fill, sign, groupSeparator string
	align, verb                byte
	alternate                  bool
	width, precision           int // precision is -1 if absent
}

var (
	specPattern    = regexp.MustCompile(`(?s)^(?:(.)?([<>=^]))?([-+ ])?(#)?(0)?(\d{0,8})([,_])?(?:\.(\d{1,4}))?([bcdeEfFgGnosxX%])?$`)
	percentPattern = regexp.MustCompile(`%(?:\(([^)]*)\))?([-+ #0]*)(\*|\d{0,8})(?:\.(\*|\d{0,4}))?l?(.?)`)
	fieldPattern   = regexp.MustCompile(`\{\{|\}\}|\{([^{}!:]*)(?:!([^{}:]))?(?::((?:[^{}]|\{[^{}]*\})*))?\}|[{}]`)
	accessPattern  = regexp.MustCompile(`\.[^.\[]+|\[[^\]]*\]`)
)

func firstByte(text string) byte { return (text + "\x00")[0] }

func parseFormatSpec(text string) (formatSpec, error) {
	parts := specPattern.FindStringSubmatch(text)
	if parts == nil {
		return formatSpec{}, diag.New(ValueError, "invalid format specifier %.50q", text)
	}
	s := formatSpec{fill: cmp.Or(parts[1], parts[5], " "), align: firstByte(parts[2]), sign: parts[3], alternate: parts[4] != "",
		groupSeparator: parts[7], verb: firstByte(parts[9])}
	if parts[5] != "" && s.align == 0 {
		s.align = '='
	}
	s.width, _ = strconv.Atoi(parts[6])
	s.precision, _ = strconv.Atoi(cmp.Or(parts[8], "-1"))
	return s, nil
}

func (s formatSpec) padText(sign, text string) (string, error) {
	padding := max(0, s.width-len(sign)-utf8.RuneCountInString(text))
	if err := checkStringSize(min(padding, MaxStringBytes+1) * len(s.fill)); err != nil {
		return "", err
	}
	switch fill := func(n int) string { return strings.Repeat(s.fill, n) }; s.align {
	case '<':
		return sign + text + fill(padding), nil
	case '^':
		return fill(padding/2) + sign + text + fill(padding-padding/2), nil
	case '=':
		return sign + fill(padding) + text, nil
	default:
		return fill(padding) + sign + text, nil
	}
}

func (s formatSpec) formatValue(value Value) (string, error) {
	if s.verb == 's' || s.verb == 0 && !IsNumber(value) && (!hasType[Scalar](value) || s.precision < 0) {
		text, err := Str(value)
		if runes := []rune(text); err != nil {
			return "", err
		} else if s.precision >= 0 && s.precision < len(runes) {
			text = string(runes[:s.precision])
		}
		s.align = cmp.Or(s.align, '<')
		return s.padText("", text)
	}
	value, err := unwrapScalar(value)
	if err != nil {
		return "", err
	}
	prefix, digits, err := s.formatDigits(value)
	if err != nil {
		return "", err
	}
	sign := strings.TrimPrefix(s.sign, "-")
	if positive, negative := strings.CutPrefix(digits, "-"); negative {
		sign, digits = "-", positive
	}
	if s.groupSeparator != "" {
		for i := len(digits) - len(strings.TrimLeft(digits, "0123456789")) - 3; i > 0; i -= 3 {
			digits = digits[:i] + s.groupSeparator + digits[i:]
		}
	}
	if 'A' <= s.verb && s.verb <= 'Z' {
		prefix, digits = strings.ToUpper(prefix), strings.ToUpper(digits)
	}
	return s.padText(sign+prefix, digits)
}

func (s formatSpec) formatDigits(value Value) (prefix, digits string, err error) {
	verb := firstByte(strings.ToLower(string(s.verb)))
	intValue, isInt := value.(starlark.Int)
	x, isNumber := starlark.AsFloat(value)
	base := map[byte]int{'b': 2, 'o': 8, 'd': 10, 'n': 10, 'x': 16}[verb]
	switch {
	case !isNumber || !isInt && (base > 0 || verb == 'c'):
		return "", "", diag.New(ValueError, "format code %c is not supported for %s", s.verb, DescribeType(value))
	case verb == 'c':
		return "", string(rune(x)), nil
	case base > 0 || verb == 0 && isInt:
		if s.alternate && base != 10 && base != 0 {
			prefix = "0" + string(verb)
		}
		return prefix, intValue.BigInt().Text(cmp.Or(base, 10)), nil
	case math.IsNaN(x) || math.IsInf(x, 0) || verb == 0 && s.precision < 0:
		return "", FormatFloat(x), nil
	}
	precision := s.precision
	if precision < 0 {
		precision = 6
	}
	switch verb {
	case '%':
		return "", strconv.FormatFloat(x*100, 'f', precision, 64) + "%", nil
	case 'e', 'f':
		return "", strconv.FormatFloat(x, verb, precision, 64), nil
	}
	return "", formatGeneral(x, max(precision, 1), verb == 0), nil
}

// formatGeneral implements the g format. With keepPoint, as for an empty format type, an integral value keeps its ".0".
func formatGeneral(x float64, precision int, keepPoint bool) string {
	trim := func(digits string) string {
		if strings.Contains(digits, ".") {
			return strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
		}
		return digits
	}
	mantissa, exponentText, _ := strings.Cut(strconv.FormatFloat(x, 'e', precision-1, 64), "e")
	exponent, _ := strconv.Atoi(exponentText)
	if exponent < -4 || exponent >= precision || keepPoint && exponent == precision-1 {
		return trim(mantissa) + "e" + exponentText
	}
	digits := trim(strconv.FormatFloat(x, 'f', precision-1-exponent, 64))
	if keepPoint && !strings.Contains(digits, ".") {
		return digits + ".0"
	}
	return digits
}

// formatField formats one {value!conversion:format} field.
func formatField(value Value, conversion, format string) (string, error) {
	if conversion != "" {
		convert := map[string]func(Value) (string, error){"s": Str, "r": Repr, "a": Repr}[conversion]
		if convert == nil {
			return "", diag.New(ValueError, "unknown conversion specifier !%s", conversion).WithHint("use !r or !s")
		}
		text, err := convert(value)
		if value = starlark.String(text); err != nil {
			return "", err
		}
	}
	if format == "" {
		return Str(value)
	}
	s, err := parseFormatSpec(format)
	if err != nil {
		return "", err
	}
	return s.formatValue(value)
}

// replaceMatches replaces each match of pattern with replace(groups). An unmatched group is passed as unmatchedGroup.
func replaceMatches(template string, pattern *regexp.Regexp, replace func(groups []string) (string, error)) (string, error) {
	var text strings.Builder
	handled := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(template, -1) {
		groups := make([]string, len(match)/2)
		for i := range groups {
			if groups[i] = unmatchedGroup; match[2*i] >= 0 {
				groups[i] = template[match[2*i]:match[2*i+1]]
			}
		}
		replacement, err := replace(groups)
		if err = cmp.Or(err, checkStringSize(text.Len()+len(replacement))); err != nil {
			return "", err
		}
		text.WriteString(template[handled:match[0]] + replacement)
		handled = match[1]
	}
	return text.String() + template[handled:], nil
}

const unmatchedGroup = "\x00"

// formatTemplate is str.format.
func (m *Machine) formatTemplate(template starlark.String, args starlark.Tuple, keywords *starlark.Dict) (string, error) {
	nextIndex := 0
	var replaceField func(groups []string) (string, error)
	replaceField = func(groups []string) (string, error) {
		if groups[1] == unmatchedGroup && len(groups[0]) == 2 {
			return groups[0][:1], nil
		} else if groups[1] == unmatchedGroup {
			return "", diag.New(ValueError, "unmatched %s in format string", groups[0])
		}
		name := groups[1][:strings.IndexAny(groups[1]+".", ".[")]
		accesses := accessPattern.FindAllString(groups[1], -1)
		if name == "" {
			name, nextIndex = strconv.Itoa(nextIndex), nextIndex+1
		}
		var container Value = keywords
		if hasType[starlark.Int](parseFieldKey(name)) {
			container = args
		}
		value, err := GetItem(container, parseFieldKey(name))
		for i := 0; i < len(accesses) && err == nil; i++ {
			if attribute, ok := strings.CutPrefix(accesses[i], "."); ok {
				value, err = m.GetAttribute(value, attribute)
			} else {
				value, err = GetItem(value, parseFieldKey(strings.Trim(accesses[i], "[]")))
			}
		}
		if err != nil {
			return "", err
		}
		format, err := replaceMatches(strings.TrimPrefix(groups[3], unmatchedGroup), fieldPattern, replaceField)
		if err != nil {
			return "", err
		}
		return formatField(value, strings.TrimPrefix(groups[2], unmatchedGroup), format)
	}
	return replaceMatches(string(template), fieldPattern, replaceField)
}

func parseFieldKey(text string) Value {
	if index, err := strconv.Atoi(text); err == nil {
		return starlark.MakeInt(index)
	}
	return starlark.String(text)
}

// formatPercent is template % operand.
func formatPercent(template string, operand Value) (string, error) {
	args, isTuple := unwrapRecord(operand).(starlark.Tuple)
	if !isTuple {
		args = starlark.Tuple{operand}
	}
	usedCount := 0
	nextArgument := func() (Value, error) {
		if usedCount++; usedCount > len(args) {
			return nil, diag.New(TypeError, "the format string requires more than %s", diag.FormatCount(len(args), "value"))
		}
		return args[usedCount-1], nil
	}
	text, err := replaceMatches(template, percentPattern, func(groups []string) (_ string, err error) {
		if groups[0] == "%%" {
			return "%", nil
		}
		var value Value
		for i := 3; i <= 4 && err == nil; i++ {
			if groups[i] == "*" {
				if value, err = nextArgument(); err == nil {
					groups[i], err = Repr(value)
				}
			}
		}
		if err == nil && groups[1] != unmatchedGroup {
			value, err = GetItem(operand, starlark.String(groups[1]))
		} else if err == nil {
			value, err = nextArgument()
		}
		if err != nil {
			return "", err
		}
		return formatPercentField(value, groups[2], groups[3], groups[4], groups[5])
	})
	if err == nil && usedCount < len(args) && !hasType[*starlark.Dict](operand) {
		return "", diag.New(TypeError, "the format string takes %s, but got %d", diag.FormatCount(usedCount, "value"), len(args))
	}
	return text, err
}

func formatPercentField(value Value, flags, width, precision, verb string) (_ string, err error) {
	format, conversion := ">", ""
	getFlag := func(flag string) string { return flag[:min(1, strings.Count(flags, flag))] }
	switch verb {
	case "s", "r", "a":
		conversion, verb, flags = verb, "s", getFlag("-")
	case "d", "i", "u":
		if verb = "d"; !hasType[starlark.String](value) {
			if value, err = builtinInt(value, 10); err != nil {
				return "", err
			}
		}
		if precision != unmatchedGroup {
			return "", diag.New(ValueError, "%%d takes no precision").WithHint("pad with zeros as in %%03d")
		}
	case "", "%":
		return "", diag.New(ValueError, "%% in the format string is not followed by a conversion type").
			WithHint("write %%%% for a literal percent sign")
	}
	if getFlag("-") != "" {
		format = "<"
	} else if getFlag("0") != "" {
		format = "0="
	}
	if format += cmp.Or(getFlag("+"), getFlag(" ")) + getFlag("#") + width; precision != unmatchedGroup {
		format += "." + cmp.Or(precision, "0")
	}
	return formatField(value, conversion, format+verb)
}
