// Package sliceutil holds the slice functions that package slices lacks.
package sliceutil

// Map returns the result of f for each of items. The result is never nil.
func Map[T, U any](items []T, f func(T) U) []U {
	result := make([]U, len(items))
	for i, item := range items {
		result[i] = f(item)
	}
	return result
}

// Iota returns the integers from 0 to n-1.
func Iota(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// Take returns the first count items, or all of them if there are fewer. The result aliases items.
func Take[T any](items []T, count int) []T { return items[:min(len(items), count)] }
