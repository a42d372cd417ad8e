package csv

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
)

// numberFormat is the evidence that one number gives about the file's decimal mark.
type numberFormat struct {
	decimalMark byte // 0 if the number parses identically with either mark
	// isAmbiguous is set if decimalMark may instead be a thousands separator, as in 1,234.
	isAmbiguous bool
}

var (
	punctuationNormalizer = strings.NewReplacer("−", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "’", " ")
	groupedNumberPattern  = regexp.MustCompile(`^([-+]?[1-9]\d{0,2}(?:(,)\d{3}(?:,\d{3})*|(\.)\d{3}(?:\.\d{3})*|(?: \d{3})+))([.,]\d+)?$`)
	groupSeparatorRemover = strings.NewReplacer(",", "", ".", "", " ", "")
)

// parseNumber parses cell with either decimal mark, and reports whether it is a number.
func parseNumber(cell string) (float64, numberFormat, bool) {
	normalized, mark := cell, byte('.')
	if strings.IndexByte(cell, ',') >= 0 {
		normalized, mark = strings.Replace(cell, ",", ".", 1), ','
	}
	if x, err := strconv.ParseFloat(normalized, 64); err == nil && strings.IndexByte(cell, '_') < 0 {
		integerPart, fraction, hasFraction := strings.Cut(strings.TrimLeft(normalized, "+-"), ".")
		if !hasFraction {
			return x, numberFormat{}, true
		}
		return x, numberFormat{mark, len(fraction) == 3 && len(integerPart) > 0 && len(integerPart) <= 3 && integerPart[0] != '0' &&
			!strings.ContainsAny(fraction, "eE")}, true
	}
	if strings.EqualFold(cell, "true") {
		return 1, numberFormat{}, true
	}
	if strings.EqualFold(cell, "false") {
		return 0, numberFormat{}, true
	}
	if replaced := punctuationNormalizer.Replace(cell); replaced != cell {
		return parseNumber(strings.TrimSpace(replaced))
	}
	parts := groupedNumberPattern.FindStringSubmatch(cell)
	if parts == nil {
		return 0, numberFormat{}, false
	}
	mark, fraction := map[string]byte{",": '.', ".": ','}[parts[2]+parts[3]], parts[4]
	if fraction != "" {
		if mark != 0 && mark != fraction[0] {
			return 0, numberFormat{}, false
		}
		mark, fraction = fraction[0], "."+fraction[1:]
	}
	x, err := strconv.ParseFloat(groupSeparatorRemover.Replace(parts[1])+fraction, 64)
	return x, numberFormat{decimalMark: mark}, err == nil
}

// numberParser collects a file's values. Ambiguous ones, such as 1,234, are resolved once decimalMark is known.
type numberParser struct {
	values          []float64
	decimalMark     byte
	isMarkExplicit  bool
	markSource      cellOccurrence // the cell that determined decimalMark
	ambiguousValues []ambiguousValue
	firstAmbiguous  map[byte]cellOccurrence // by mark
}

type cellOccurrence struct {
	text string
	line int
}

type ambiguousValue struct {
	index int
	mark  byte
}

func (n *numberParser) addCell(cell string, line int) *diag.Error {
	x, format, ok := parseNumber(cell)
	switch {
	case !ok:
		return diag.New("bad-file", "%.40q is not a number",
			cell).WithHint("remove the column or the row, or encode its text values as numbers")
	case format.decimalMark == 0 || format.decimalMark == n.decimalMark:
	case format.isAmbiguous:
		if n.firstAmbiguous == nil {
			n.firstAmbiguous = map[byte]cellOccurrence{}
		}
		if n.firstAmbiguous[format.decimalMark].line == 0 {
			n.firstAmbiguous[format.decimalMark] = cellOccurrence{cell, line}
		}
		n.ambiguousValues = append(n.ambiguousValues, ambiguousValue{len(n.values), format.decimalMark})
	case n.isMarkExplicit:
		return diag.New("bad-file", "%q is not a number with the decimal mark %q", cell, n.decimalMark)
	case n.decimalMark != 0:
		return diag.New("bad-file", "%q has the decimal mark %q, but %q in line %d has %q",
			cell, format.decimalMark, n.markSource.text, n.markSource.line, n.decimalMark)
	default:
		n.decimalMark, n.markSource = format.decimalMark, cellOccurrence{cell, line}
	}
	n.values = append(n.values, x)
	return nil
}

// resolveAmbiguous rescales the ambiguous values whose mark is a thousands separator. Without evidence, '.' is the
// decimal mark unless separator is ';', which is usual in locales that group thousands with '.'.
func (n *numberParser) resolveAmbiguous(separator rune) error {
	if n.decimalMark == 0 {
		for _, mark := range []byte(",.") {
			if occurrence, ok := n.firstAmbiguous[mark]; ok && (mark == ',' || separator == ';') {
				return newAmbiguousNumberError(occurrence.line, occurrence.text,
					"a decimal fraction, or an integer with a thousands separator")
			}
		}
		return nil
	}
	for _, value := range n.ambiguousValues {
		if value.mark != n.decimalMark {
			n.values[value.index] = math.Round(n.values[value.index] * 1000)
		}
	}
	return nil
}

func newAmbiguousNumberError(line int, text, interpretations string) *diag.Error {
	return diag.New("ambiguous", "%.40q may be %s", text, interpretations).At(diag.Location{Line: line}).
		WithHint("specify the decimal mark: --decimal point or --decimal comma, and in a notebook decimal='.' or decimal=','")
}
