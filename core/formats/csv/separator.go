package csv

import (
	"bytes"
	"regexp"
)

var (
	numericLinePattern = regexp.MustCompile(`(?i)^(nan|inf|[-+−.,;|e'"\s\pZ])*\d(nan|inf|[-+−.,;|e'"\s\pZ\d])*$`)
	quotedCellPattern  = regexp.MustCompile(`"[^"]*"`)
)

// detectSeparator samples an early numeric line. The comma has low priority, since it may be the decimal mark.
func detectSeparator(text []byte) rune {
	const maxSampleBytes = 1 << 10
	var sample []byte
	isSampleNumeric, lineCount := false, 0
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line[:min(len(line), maxSampleBytes)]); len(line) == 0 || line[0] == '#' {
			continue
		}
		if matches := numericLinePattern.Match(line); matches || !isSampleNumeric {
			sample, isSampleNumeric = line, matches
		}
		if lineCount++; lineCount > MaxHeadingRows {
			break
		}
	}
	sample = quotedCellPattern.ReplaceAll(sample, []byte("0"))
	for _, separator := range ";|\t, " {
		spacedColumns := separator == ',' && spacedDecimalCommaPattern.Match(sample)
		paddedCommas := separator == '\t' && bytes.Contains(sample, []byte(",\t"))
		if bytes.ContainsRune(sample, separator) && !spacedColumns && !paddedCommas {
			return separator
		}
	}
	return ','
}

var spacedDecimalCommaPattern = regexp.MustCompile(`^-?\d+,\d+( +-?\d+(,\d+)?)+$`)
