package graphview

import (
	"math"
	"strings"
	"unicode"
)

// Card dimensions, in pixels. The font sizes must match drawing.css.
const (
	titleFontSize    = 13
	smallFontSize    = 11
	cardPadding      = 10
	headerHeight     = 38
	pillHeight       = 24
	rowHeight        = 15
	sectionGap       = 3
	foldButtonWidth  = 24
	minScopeWidth    = 120
	captionIndent    = 7
	colorStripHeight = 6
)

// measureCard ignores colors and badges, so that a change of coloring never changes the layout.
func (it *Item) measureCard() (width, height, captionWidth float64) {
	width, height = it.sections[0].width(), it.sections[0].height()
	if last := it.sections[len(it.sections)-1].bounds; it.isFused() {
		width, height = last.Width+2*sectionGap, last.Y+last.Height+sectionGap
	}
	if it.Scope != nil {
		width, height = max(width+foldButtonWidth, minScopeWidth), height+colorStripHeight
	}
	if it.IsOpen {
		height = pillHeight
	}
	if it.caption != "" {
		captionWidth = captionIndent + estimateTextWidth(it.caption, smallFontSize)
	}
	return width, height, captionWidth
}

func (it *Item) centerX() float64 { return it.bounds.X + it.bounds.Width/2 }

func (c card) badgeWidth() float64 { return estimateTextWidth(c.badge, smallFontSize) + 8 }

func (c card) cornerRadius() float64 {
	if c.Subtitle() == "" {
		return pillHeight / 2
	}
	return 6
}

func (s section) width() float64 {
	const boldFactor, columnGap, alignment = 1.12, 12, 8
	titleWidth := boldFactor*estimateTextWidth(s.title, titleFontSize) + estimateTextWidth(" "+s.attributes, titleFontSize)
	width := max(titleWidth, estimateTextWidth(s.subtitle, smallFontSize))
	for _, row := range s.weightRows {
		width = max(width, estimateTextWidth(row.label+row.spec, smallFontSize)+columnGap)
	}
	return math.Ceil((width+2*cardPadding)/alignment) * alignment
}

func (s section) height() float64 {
	switch {
	case s.subtitle == "":
		return pillHeight
	case len(s.weightRows) == 0:
		return headerHeight
	}
	return headerHeight + float64(len(s.weightRows))*rowHeight + 4
}

func computeRowBaseline(row int) float64 { return headerHeight + float64(row+1)*rowHeight - 2 }

// estimateTextWidth assumes the widest of the common sans-serif fonts, DejaVu Sans and Verdana.
func estimateTextWidth(text string, fontSize float64) float64 {
	ems := 0.0
	for _, r := range text {
		switch {
		case strings.ContainsRune("ijl.,:;' |!", r):
			ems += 0.3
		case strings.ContainsRune("frtI/()-", r):
			ems += 0.4
		case strings.ContainsRune("wMW×+", r):
			ems += 0.86
		case r > unicode.MaxLatin1 || strings.ContainsRune("m@%", r):
			ems++
		case unicode.IsUpper(r):
			ems += 0.72
		default:
			ems += 0.62
		}
	}
	return math.Ceil(ems * fontSize)
}
