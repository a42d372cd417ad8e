package plan

import (
	"context"

	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Options holds every input of planning except the graph. Maps are keyed by variable name.
type Options struct {
	// Shapes, DTypes and Storages override the variables' declarations. The rest is inferred.
	// Shapes may also give the size of a named dimension, such as "batch".
	Shapes   map[string]ndarray.Shape
	DTypes   map[string]ndarray.DType
	Storages map[string]ndarray.Storage
	// Contents holds the arrays that planning may read where a shape or an attribute depends on a variable's value.
	Contents map[string]*ndarray.Array
	// Grads holds Write or Add for each argument that requires a gradient.
	Grads map[string]graph.Request
	// GradStorages holds the storage types of gradient arrays that the caller has allocated.
	GradStorages map[string]ndarray.Storage
	// TrainMode requires a plan that is valid in training mode even without Grads, so never InferenceOnly.
	TrainMode bool
	// Settings is the default preset if nil.
	Settings *Settings
	Device   ndarray.Device
	// Optimizer, if set, is one of Optimizers. Its state counts in Bytes.Total.
	Optimizer string
	// FloatType, if set, replaces every floating-point dtype. The resulting plan is for inspection, not execution.
	FloatType ndarray.DType

	// Quick stops the Search planner after the heuristic. Plan.Improvable then reports whether the search could help.
	Quick bool
	// Context, if set, can cancel planning. The plan does not retain it.
	Context context.Context

	// Registry holds the operators that passes insert. The default is the built-in registry.
	Registry *graph.Registry
	// Machine determines the kernels' temp space. The default is the host's best instruction set.
	Machine *kernels.Machine
	// Cache may be nil.
	Cache *dispatch.Cache
}
