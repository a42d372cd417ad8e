package diag

import (
	"fmt"
	"strings"
)

// FindClosest returns the candidate that word most likely misspells, or "".
func FindClosest(word string, candidates []string) string {
	best, bestDistance := "", len(word)/3+2
	for _, candidate := range candidates {
		if lengthDifference := len(candidate) - len(word); max(lengthDifference, -lengthDifference) >= bestDistance {
			continue
		}
		if d := computeEditDistance(strings.ToLower(word), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// Suggest sets the hint to the candidate that word most likely misspells, or else to the list of candidates.
func (e *Error) Suggest(word string, candidates []string) *Error {
	if closest := FindClosest(word, candidates); closest != "" {
		return e.WithHint("did you mean %s?", closest)
	}
	if len(candidates) == 0 {
		return e
	}
	return e.WithHint("the choices are %s", FormatList(candidates))
}

func computeEditDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			substitution := diagonal
			if a[i] != b[j] {
				substitution++
			}
			diagonal, row[j+1] = row[j+1], min(substitution, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// FormatList joins names with commas, and truncates a long list.
func FormatList(names []string) string {
	const maxNames = 12
	if len(names) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
	}
	return strings.Join(names, ", ")
}

// FormatCount formats a count with its noun: "1 input", "2 inputs".
func FormatCount(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Bytes formats a byte count in binary units.
func Bytes(n int) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1024, 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGTPE"[unit])
}
