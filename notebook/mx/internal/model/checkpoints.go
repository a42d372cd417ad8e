package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) defineCheckpoints(mx *python.Module) {
	mx.Set("model", python.NewModule("mx.model", "Checkpoints: PREFIX-symbol.json and PREFIX-NNNN.params.").
		AddFunction("save_checkpoint(prefix, epoch, symbol, arg_params, aux_params)", "Writes a checkpoint.", ns.SaveCheckpoint).
		AddFunction("load_checkpoint(prefix, epoch)", "Returns the symbol, and dicts of its parameters and auxiliary states.",
			func(prefix string, epoch int) (_ *sym.Symbol, _, _ python.Keywords, err error) {
				s, arguments, states, err := ns.ReadCheckpoint(prefix, epoch)
				return s, ns.nd.WrapNamed(arguments), ns.nd.WrapNamed(states), err
			}))
}

func formatParamsFilename(prefix string, epoch int) string {
	return fmt.Sprintf("%s-%04d.params", prefix, epoch)
}

// SaveCheckpoint implements mx.model.save_checkpoint.
func (ns *Namespace) SaveCheckpoint(prefix string, epoch int, s *sym.Symbol, arguments, states np.ArraySet) error {
	return ns.WriteCheckpoint(prefix, epoch, s, arguments.ToNamed(""), states.ToNamed(""))
}

// WriteCheckpoint replaces both files or neither. It writes the symbol last, so that a new symbol is never paired with old
// weights.
func (ns *Namespace) WriteCheckpoint(prefix string, epoch int, s *sym.Symbol, arguments, states []ndarray.NamedArray) error {
	return ns.WriteParams(formatParamsFilename(prefix, epoch), arguments, states,
		files.Output{Name: prefix + "-symbol.json", Write: s.WriteJSON})
}

// WriteParams writes a .params file with MXNet's arg: and aux: prefixes, followed by others.
func (ns *Namespace) WriteParams(name string, arguments, states []ndarray.NamedArray, others ...files.Output) error {
	prefixed := func(prefix string, list []ndarray.NamedArray) []ndarray.NamedArray {
		return sliceutil.Map(list, func(n ndarray.NamedArray) ndarray.NamedArray {
			return ndarray.NamedArray{Name: prefix + n.Name, Array: n.Array}
		})
	}
	return ns.env.WriteArrays(name, append(prefixed(mxnet.ArgPrefix, arguments), prefixed(mxnet.AuxPrefix, states)...), others...)
}

// ReadCheckpoint reads the symbol and the parameters of one epoch.
func (ns *Namespace) ReadCheckpoint(prefix string, epoch int) (s *sym.Symbol, arguments, states []ndarray.NamedArray, err error) {
	if s, err = ns.sym.LoadSymbol(prefix + "-symbol.json"); err == nil {
		arguments, states, err = ns.ReadParams(formatParamsFilename(prefix, epoch), s.Graph())
	}
	return s, arguments, states, err
}

// ReadParams splits a file's arrays into arguments and auxiliary states: by name prefix, or else by their role in g.
func (ns *Namespace) ReadParams(name string, g *graph.Graph) (arguments, states []ndarray.NamedArray, err error) {
	list, err := ns.env.ReadArrays(name)
	auxiliary := graph.NamesOf(g.AuxiliaryStates())
	for _, n := range list {
		if unprefixed := (ndarray.NamedArray{Name: mxnet.TrimKindPrefix(n.Name), Array: n.Array}); n.Array == nil {
			continue
		} else if strings.HasPrefix(n.Name, mxnet.AuxPrefix) || slices.Contains(auxiliary, n.Name) {
			states = append(states, unprefixed)
		} else {
			arguments = append(arguments, unprefixed)
		}
	}
	return arguments, states, err
}
