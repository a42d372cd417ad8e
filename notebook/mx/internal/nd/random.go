package nd

import (
	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) defineRandom(mx *python.Module) {
	module := mx.Get("nd").(*python.Module).Get("random").(*python.Module)
	module.AddFunction("seed(seed_state, ctx='all')", "Seeds the random number generators of operators, initializers and shuffles.",
		func(seed int, ctx python.Value) error {
			if ctx != starlark.String("all") { // the host devices share one generator
				var d base.Device
				if err := ns.env.Machine.Convert(ctx, &d); err != nil {
					return python.PrefixError("ctx", err)
				} else if err := d.CheckHost(); err != nil {
					return python.PrefixError("ctx", err)
				}
			}
			ns.env.Runtime.Seed(uint64(seed))
			ns.env.RandomSource.Seed(uint64(seed), 0)
			return nil
		}).AddFunction("randn(*shape, **options)", "Normal random numbers.",
		func(shape starlark.Tuple, options python.Keywords) (python.Value, error) {
			if len(shape) > 0 {
				options = append(options, python.Keyword{Name: "shape", Value: shape})
			}
			return ns.operators.CallByName("_random_normal", python.NewRecord("", options))
		})
	mx.Set("random", module)
}
