// Package native is the generator's committed output.
package native

//go:generate go run ../../gen
