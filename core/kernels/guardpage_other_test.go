//go:build !unix

package kernels

func allocateGuarded[T any](n int) (s []T, trailingGuards int, free func()) {
	return make([]T, n+guardLen), guardLen, func() {}
}
