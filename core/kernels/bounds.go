package kernels

// checkLength returns s[:n], and panics if len(s) < n. Generated code has no other bounds check.
func checkLength[T any](s []T, n int) []T { return s[:n:len(s)] }

// sliceOptional returns s[lo:hi], or nil if s is empty.
func sliceOptional[T any](s []T, lo, hi int) []T {
	if len(s) == 0 {
		return nil
	}
	return checkLength(s, hi)[lo:]
}

// sliceFrom returns s[lo:], or an empty slice if len(s) < lo, as for an omitted operand.
func sliceFrom[T any](s []T, lo int) []T { return s[min(lo, len(s)):] }
