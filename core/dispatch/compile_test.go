package dispatch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
)

func TestChannelsLastArraysAreConvertedUnderEveryRequest(t *testing.T) {
	machine, err := kernels.NewMachine(kernels.AvailableISAs()[0], 1)
	require.NoError(t, err)
	newChannelsLast := func(values ...float32) *ndarray.Array {
		channelsFirst, err := ndarray.FromValues(values, 1, 2, 2)
		require.NoError(t, err)
		spec := channelsFirst.Spec()
		spec.Layout = ndarray.ChannelsLast
		array := ndarray.Wrap(spec, ndarray.Allocate(spec.Bytes()))
		ndarray.Reorder(machine, array, channelsFirst)
		return array
	}
	node, err := ops.Builtin().Lookup("negative").New(graph.Draft{})
	require.NoError(t, err)
	for request, expected := range map[graph.Request]*ndarray.Array{
		graph.Null: newChannelsLast(10, 20, 30, 40), graph.Write: newChannelsLast(-1, -2, -3, -4),
		graph.Add: newChannelsLast(9, 18, 27, 36), graph.InPlace: newChannelsLast(-1, -2, -3, -4),
	} {
		in, out := newChannelsLast(1, 2, 3, 4), newChannelsLast(10, 20, 30, 40)
		if request == graph.InPlace {
			out = in
		}
		specs := []ndarray.Spec{in.Spec()}
		compiled, err := Compile(machine, nil, CompileRequest{Node: node, In: specs, Out: specs, Requests: []graph.Request{request}})
		require.NoError(t, err)
		bound, err := compiled.Bind([]*ndarray.Array{in}, []*ndarray.Array{out}, ndarray.Allocate(compiled.TempBytes), nil)
		require.NoError(t, err)
		require.NoError(t, bound.Run(graph.Mode{}))
		assert.Equal(t, expected.Bytes(), out.Bytes(), "%v", request)
		if out != in {
			assert.Equal(t, newChannelsLast(1, 2, 3, 4).Bytes(), in.Bytes(), "the input is unchanged")
		}
		if request != graph.Null {
			assert.Equal(t, 2*in.Spec().Bytes(), compiled.BytesFor(ForLayout), "the output's previous contents are never converted")
		}
	}
}
