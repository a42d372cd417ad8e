package theme

import (
	"math"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestResolveVariablesUsesLightScheme(t *testing.T) {
	assert.Equal(t, "a{fill:#ffffff;font-size:0.75rem}", ResolveVariables("a{fill:var(--surface);font-size:var(--text-xs)}"))
}

// computeLuminance returns the WCAG relative luminance of token in the light (0) or dark (1) scheme.
func computeLuminance(t *testing.T, token string, scheme int) float64 {
	values := regexp.MustCompile(`--` + token + `: light-dark\(#(\w{6}), #(\w{6})\)`).FindStringSubmatch(CSS)
	require.NotNil(t, values, token)
	sum := 0.0
	for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
		channel, err := strconv.ParseUint(values[1+scheme][2*i:2*i+2], 16, 8)
		require.NoError(t, err)
		c := float64(channel) / 255
		sum += weight * max(c/12.92, math.Pow((c+0.055)/1.055, 2.4))
	}
	return sum
}

// Accessibility checkers do not measure the contrast of SVG text, so the color pairs are checked here.
func TestTextContrastMeetsWCAG(t *testing.T) {
	commonBackgrounds := []string{"surface", "sunken", "raised", "hover", "accent-soft", "bad-soft"}
	for text, backgrounds := range map[string][]string{
		"ink": {
			"blue-soft", "orange-soft", "green-soft", "purple-soft", "sky-soft", "red-soft", "yellow-soft", "grey-soft",
			"heat-0", "heat-1", "heat-2", "heat-3", "heat-4",
		},
		"muted": commonBackgrounds, "accent": commonBackgrounds, "good": commonBackgrounds,
		"warn": commonBackgrounds, "bad": commonBackgrounds, "on-accent": {"accent"},
	} {
		for _, background := range backgrounds {
			for scheme := range 2 {
				a, b := computeLuminance(t, text, scheme)+0.05, computeLuminance(t, background, scheme)+0.05
				assert.GreaterOrEqual(t, max(a, b)/min(a, b), 4.5, "%s on %s, scheme %d", text, background, scheme)
			}
		}
	}
}
