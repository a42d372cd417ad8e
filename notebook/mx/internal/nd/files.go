package nd

import (
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) loadArrays(name, decimal string, firstIndex *int) (any, error) {
	list, err := ns.env.ReadData(name, base.TextOptions{DecimalSeparator: decimal, FirstIndex: firstIndex})
	named := ns.WrapNamed(list)
	if len(list) > 0 && list[0].Name != "" {
		return named, err
	}
	return sliceutil.Map(named, func(k python.Keyword) python.Value { return k.Value }), err
}

func (ns *Namespace) saveArrays(name string, arrays np.ArraySet) error {
	return ns.env.WriteArrays(name, arrays.ToNamed(""))
}
