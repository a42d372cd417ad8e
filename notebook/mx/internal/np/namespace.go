// Package np implements the subset of NumPy that MXNet's tutorials use. Its arrays are dense and synchronous: each
// function waits for the operators that it invokes. The functions also accept NDArrays, as an array.Value.
package np

import (
	"math"
	"math/rand/v2"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

// Namespace is one notebook's np.
type Namespace struct {
	// Module is the Python module numpy.
	Module *python.Module

	env          *base.Env
	arrayClass   *python.Class
	randomSource *rand.PCG
}

// New builds the module numpy.
func New(env *base.Env) *Namespace {
	ns := &Namespace{env: env, randomSource: rand.NewPCG(0, 1)}
	ns.arrayClass = newArrayClass()
	ns.Module = ns.newModule()
	base.RegisterNamespace(env.Machine, ns)
	return ns
}

func (ns *Namespace) newModule() *python.Module {
	module := python.NewModule("numpy", "The subset of NumPy that MXNet's tutorials use.").AddClasses(ns.arrayClass).
		Set("pi", starlark.Float(math.Pi)).Set("e", starlark.Float(math.E)).Set("newaxis", python.None).
		Set("inf", starlark.Float(math.Inf(1))).Set("nan", starlark.Float(math.NaN())).Set("random", ns.newRandomModule())
	for _, t := range ndarray.DTypes() {
		module.Set(t.String(), base.NewDType(t))
	}
	module.Set("bool_", module.Get("bool")).Set("float", module.Get("float64")).Set("int", module.Get("int64"))
	ns.defineConstructors(module)
	ns.defineMathFunctions(module)
	ns.defineShapeFunctions(module)
	ns.defineComparisons(module)
	ns.DefineArithmetic(module)
	return module
}

// defineFuncAndMethod defines f as both np.name(a, ...) and a.name(...).
func (ns *Namespace) defineFuncAndMethod(module *python.Module, name, parameters, doc string, f any) {
	module.AddFunction(name+"(a"+parameters+")", doc, f)
	ns.arrayClass.AddMethod(name+"("+strings.TrimPrefix(parameters, ", ")+")", doc, f)
}
