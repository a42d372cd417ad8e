package python_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func BenchmarkCells(b *testing.B) {
	for name, source := range map[string]string{
		"arithmetic": "s = 0\nfor i in range(10000): s += i * 2 % 7 > 3",
		"append":     "l = []\nfor i in range(10000): l.append(len(l))",
		"dict":       "d = {}\nfor i in range(10000): d[f'k{i % 100}'] = d.get(f'k{i % 100}', 0) + 1",
		"calls":      "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\nfib(18)",
		"sorted":     "sorted(map(abs, range(-5000, 5000)))",
	} {
		b.Run(name, func(b *testing.B) {
			s := newTestMachine()
			for b.Loop() {
				require.Nil(b, s.runCell(b.Context(), source))
			}
		})
	}
}
