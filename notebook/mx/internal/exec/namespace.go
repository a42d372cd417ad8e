// Package exec plans, binds and runs symbols: mx.plan, mx.passes and MXNet's Executor.
package exec

import (
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/nd"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/python"
)

// Namespace holds one notebook's pass settings, and its Executor and Plan classes.
type Namespace struct {
	// Settings apply to subsequent plans.
	Settings plan.Settings

	env *base.Env
	nd  *nd.Namespace
	sym *sym.Namespace

	executorClass, planClass *python.Class
}

// Install adds executor, plan, passes and the runtime's diagnostics to the module mx, and the bind methods to Symbol.
func Install(mx *python.Module, env *base.Env, arrays *nd.Namespace, symbols *sym.Namespace) *Namespace {
	ns := &Namespace{Settings: passes.DefaultSettings(), env: env, nd: arrays, sym: symbols}
	ns.defineBindMethods(symbols.SymbolClass)
	ns.defineExecutors(mx)
	ns.definePlans(mx)
	ns.defineDiagnostics(mx)
	return ns
}
