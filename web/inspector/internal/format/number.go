package format

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/glassnet/glassnet/core/diag"
)

// Missing is the placeholder for a number that is unknown or undefined.
const Missing = "–"

// Ratio returns part/total, or 0 if total is 0.
func Ratio[T ~int | ~int64](part, total T) float64 {
	if total == 0 {
		return 0
	}
	return float64(part) / float64(total)
}

// Pixels formats an SVG coordinate to one decimal place.
func Pixels(x float64) string { return strconv.FormatFloat(math.Round(x*10)/10, 'f', -1, 64) }

// Percent formats a fraction as an SVG percentage length.
func Percent(fraction float64) string {
	return strconv.FormatFloat(math.Round(fraction*1e5)/1e3, 'f', -1, 64) + "%"
}

// Share formats a fraction as a percentage for a table.
func Share(fraction float64) string { return fmt.Sprintf("%.1f%%", 100*fraction) }

// formatWithUnit formats about three significant digits of x. Each of units is 1,000 times the previous one.
func formatWithUnit(x float64, units ...string) string {
	for ; x >= 999.5 && len(units) > 1; units = units[1:] {
		x /= 1000
	}
	if x >= 999.5 {
		return fmt.Sprintf("%.0f%s", x, units[0])
	}
	return fmt.Sprintf("%.3g%s", x, units[0])
}

// FLOPs formats count with an SI prefix and no unit.
func FLOPs(count int) string { return formatWithUnit(float64(count), "", " k", " M", " G", " T", " P") }

// Duration formats d to about three significant digits.
func Duration(d time.Duration) string { return formatWithUnit(float64(d), " ns", " µs", " ms", " s") }

// Nanoseconds is Duration for an int.
func Nanoseconds(count int) string { return Duration(time.Duration(count)) }

// Size formats a byte count. It uses MiB up to 10 GiB, where a resolution of 0.1 GiB would hide most changes.
func Size(byteCount int) string {
	if byteCount < 1000<<20 || byteCount >= 10<<30 {
		return diag.Bytes(byteCount)
	}
	return fmt.Sprintf("%.0f MiB", Ratio(byteCount, 1<<20))
}

// CompactSize formats a byte count without a trailing ".0".
func CompactSize(byteCount int) string { return strings.Replace(diag.Bytes(byteCount), ".0 ", " ", 1) }

// ExactSize formats a byte count as the value of a setting, in the largest unit that divides it.
func ExactSize(byteCount int) string {
	for _, unit := range []struct {
		name string
		size int
	}{{"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}} {
		if byteCount > 0 && byteCount%unit.size == 0 {
			return fmt.Sprint(byteCount/unit.size, unit.name)
		}
	}
	return strconv.Itoa(byteCount)
}
