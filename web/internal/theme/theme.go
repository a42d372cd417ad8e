// Package theme holds the design tokens and the basic controls that the page, the inspector and reports share.
package theme

import (
	_ "embed"
	"regexp"
)

// CSS is the style sheet. The root element's data-theme ("light" or "dark") overrides the system's choice, and its
// data-present enlarges everything that is sized in rem.
//
//go:embed theme.css
var CSS string

// ResolveVariables replaces each var() reference in css with its light-scheme value, for viewers that do not support
// custom properties.
func ResolveVariables(css string) string {
	values := map[string]string{}
	for _, m := range regexp.MustCompile(`(--[\w-]+): (?:light-dark\((#\w+),.*|(.*));`).FindAllStringSubmatch(CSS, -1) {
		if reference := "var(" + m[1] + ")"; values[reference] == "" {
			values[reference] = m[2] + m[3]
		}
	}
	referencePattern := regexp.MustCompile(`var\(--[\w-]+\)`)
	return referencePattern.ReplaceAllStringFunc(css, func(reference string) string { return values[reference] })
}
