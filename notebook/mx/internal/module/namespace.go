// Package module implements MXNet's Module and what configures it: initializers, optimizers, learning rate schedulers,
// metrics and callbacks. It converts arguments and results; package train holds the algorithms.
package module

import (
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/exec"
	"github.com/glassnet/glassnet/notebook/mx/internal/io"
	"github.com/glassnet/glassnet/notebook/mx/internal/model"
	"github.com/glassnet/glassnet/notebook/mx/internal/nd"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/python"
)

// namespace holds the dependencies of one notebook's training API.
type namespace struct {
	env   *base.Env
	np    *np.Namespace
	nd    *nd.Namespace
	exec  *exec.Namespace
	io    *io.Namespace
	model *model.Namespace

	metricClass *python.Class
}

// Dependencies lists the namespaces that the training API uses.
type Dependencies struct {
	NumPy     *np.Namespace
	Arrays    *nd.Namespace
	Executors *exec.Namespace
	Iterators *io.Namespace
	Models    *model.Namespace
}

// Install adds mod, init, optimizer, lr_scheduler, metric and callback to the module mx.
func Install(mx *python.Module, env *base.Env, deps Dependencies) {
	ns := &namespace{env: env, np: deps.NumPy, nd: deps.Arrays, exec: deps.Executors, io: deps.Iterators, model: deps.Models}
	base.RegisterNamespace(env.Machine, ns)
	ns.defineInitializers(mx)
	ns.defineOptimizers(mx)
	ns.defineMetrics(mx)
	ns.defineModuleClass(mx)
	ns.defineCallbacks(mx)
}
