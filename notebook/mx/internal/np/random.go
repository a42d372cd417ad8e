package np

import (
	"math/rand/v2"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) newRandomModule() *python.Module {
	random := rand.New(ns.randomSource)
	uniform := func(low, high float64, size base.Dims) (python.Value, error) {
		return ns.generateFloats(size, ndarray.Float64, func(int) float64 { return low + (high-low)*random.Float64() })
	}
	normal := func(mean, deviation float64, size base.Dims) (python.Value, error) {
		return ns.generateFloats(size, ndarray.Float64, func(int) float64 { return mean + deviation*random.NormFloat64() })
	}
	return python.NewModule("np.random", "Random numbers. The sequence differs from NumPy's for the same seed.").
		AddFunction("seed(seed)", "Seeds the generator.", func(seed int) { ns.randomSource.Seed(uint64(seed), 1) }).
		AddFunction("uniform(low=0, high=1, size=None)", "Uniform numbers.", uniform).
		AddFunction("normal(loc=0, scale=1, size=None)", "Normal numbers.", normal).
		AddFunction("random(size=None)", "Uniform numbers below 1.", func(size base.Dims) (python.Value, error) { return uniform(0, 1, size) }).
		AddFunction("rand(*shape)", "Uniform numbers below 1.", func(size base.Dims) (python.Value, error) { return uniform(0, 1, size) }).
		AddFunction("randn(*shape)", "Standard normal numbers.", func(size base.Dims) (python.Value, error) { return normal(0, 1, size) }).
		AddFunction("randint(low, high=None, size=None, dtype=None)", "Integers from low, inclusive, to high, exclusive.",
			func(low int, high *int, size base.Dims, t base.DType) (python.Value, error) {
				if high == nil {
					low, high = 0, new(low)
				}
				if *high <= low || *high-low <= 0 {
					return nil, diag.New(python.ValueError, "randint: the range from low=%d to high=%d is empty or too large", low, *high)
				}
				return ns.generateIntegers(size, t.OrDefault(ndarray.Int64), func(int) int { return low + random.IntN(*high-low) })
			}).
		AddFunction("permutation(n)", "A random permutation of the integers below n.", func(n python.Value) (python.Value, error) {
			numbers, err := ns.generateRange(n, python.None, starlark.MakeInt(1), base.NewDType(ndarray.Int64))
			if err == nil {
				order := ndarray.Values[int64](numbers.(*Array).Data)
				random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			}
			return numbers, err
		})
}
