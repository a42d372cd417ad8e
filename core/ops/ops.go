// Package ops is the catalog of built-in operators. Each family of operators is a package under internal.
package ops

import (
	"sync"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops/internal/attention"
	"github.com/glassnet/glassnet/core/ops/internal/composite"
	"github.com/glassnet/glassnet/core/ops/internal/elementwise"
	"github.com/glassnet/glassnet/core/ops/internal/fusion"
	"github.com/glassnet/glassnet/core/ops/internal/indexing"
	"github.com/glassnet/glassnet/core/ops/internal/linalg"
	"github.com/glassnet/glassnet/core/ops/internal/loss"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/numpy"
	"github.com/glassnet/glassnet/core/ops/internal/optimizer"
	"github.com/glassnet/glassnet/core/ops/internal/quantized"
	"github.com/glassnet/glassnet/core/ops/internal/random"
	"github.com/glassnet/glassnet/core/ops/internal/reduce"
	"github.com/glassnet/glassnet/core/ops/internal/rnn"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
	"github.com/glassnet/glassnet/core/ops/internal/vision"
)

// The names of the operators that passes insert or remove.
const (
	AddNName            = elementwise.AddNName
	GradAddName         = elementwise.GradAddName
	CastName            = tensor.CastName
	CopyName            = tensor.CopyName
	HeadGradientName    = tensor.HeadGradientName
	ToChannelsFirstName = tensor.ToChannelsFirstName
	ToChannelsLastName  = tensor.ToChannelsLastName
)

// TruncatesScalar reports whether n's scalar attribute is truncated when its array holds integers.
func TruncatesScalar(n *graph.Node) bool { return elementwise.TruncatesScalar(n) }

// Builtin returns a registry of the built-in operators, to which the caller may add its own.
func Builtin() *graph.Registry { return getSharedRegistry().Clone() }

// getSharedRegistry builds the records once, since the primitive cache compares them by address.
var getSharedRegistry = sync.OnceValue(func() *graph.Registry {
	registry := graph.NewRegistry()
	sparse.Register(registry)
	tensor.Register(registry)
	random.Register(registry)
	elementwise.Register(registry)
	reduce.Register(registry)
	indexing.Register(registry)
	linalg.Register(registry)
	nn.Register(registry)
	attention.Register(registry)
	rnn.Register(registry)
	loss.Register(registry)
	vision.Register(registry)
	optimizer.Register(registry)
	composite.Register(registry)
	numpy.Register(registry) // derives its records from those of elementwise
	quantized.Register(registry)
	fusion.Register(registry)
	return registry
})
