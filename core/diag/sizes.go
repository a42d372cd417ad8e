package diag

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

var sizePattern = regexp.MustCompile(`^([0-9][0-9_]*\.?[0-9]*(?:e\+?[0-9]+)?|\.[0-9]+) *(?:([kmgt])(i?))?b?$`)

// ParseBytes parses a size such as "4096", "300MB" or "1.5 GiB". MB is 10⁶ bytes, and MiB is 2²⁰.
func ParseBytes(text string) (int, error) {
	invalid := New("bad-size", "%q is not a size", text).WithHint("write bytes, or a unit: 300MB is 300×10⁶ bytes, and 300MiB is 300×2²⁰")
	parts := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0, invalid
	}
	size, err := strconv.ParseFloat(strings.ReplaceAll(parts[1], "_", ""), 64)
	if unit := 1000.0; parts[2] != "" {
		if parts[3] != "" {
			unit = 1024
		}
		size *= math.Pow(unit, float64(strings.Index("kmgt", parts[2])+1))
	}
	if err != nil || size >= 1<<60 || size > 0 && size < 1 {
		return 0, invalid
	}
	return int(math.Round(size)), nil
}
