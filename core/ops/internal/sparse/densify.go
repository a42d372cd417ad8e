package sparse

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// EmitDensify writes every element of a sparse input to dst, and returns dst.
func EmitDensify(p *opbuild.Program, dst opbuild.View, input int) opbuild.View {
	spec := p.In[input]
	p.AddStep(func(c *graph.Call) error {
		src, to, width := c.In[input], dst.Bytes(c), GetItemBytes(spec)
		clear(to)
		ForEachStored(src, func(k, row, column int) {
			copy(to[(row*spec.Shape[1:].Size()+column)*spec.DType.Size():], opbuild.GetItem(src.Bytes(), k, width))
		})
		return nil
	})
	return dst
}

// GetDenseInput returns a dense view of input i, densifying a sparse input into a temporary.
func GetDenseInput(p *opbuild.Program, i int) opbuild.View {
	if p.In[i].Storage == ndarray.Dense {
		return p.Input(i)
	}
	return EmitDensify(p, p.NewTemp(p.In[i].Shape...), i)
}
