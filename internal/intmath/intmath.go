// Package intmath holds the integer functions that the standard library lacks.
package intmath

// CeilDiv returns a/b rounded up, for a >= 0 and b > 0.
func CeilDiv(a, b int) int { return (a + b - 1) / b }

// GCD returns the greatest common divisor of a and b, which must not be negative.
func GCD(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
