// Package model reads and writes a symbol together with its weights: MXNet checkpoints and ONNX files.
package model

import (
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/nd"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/python"
)

// Namespace is one notebook's mx.model and mx.onnx.
type Namespace struct {
	env *base.Env
	nd  *nd.Namespace
	sym *sym.Namespace
}

// Install adds model, onnx and contrib to the module mx, and translate to Symbol.
func Install(mx *python.Module, env *base.Env, arrays *nd.Namespace, symbols *sym.Namespace) *Namespace {
	ns := &Namespace{env: env, nd: arrays, sym: symbols}
	ns.defineCheckpoints(mx)
	ns.defineONNX(mx)
	symbols.SymbolClass.AddMethod("translate(*weights, **shapes)",
		"An ONNX model in MXNet's operators, for these shapes: a symbol and a dict of its weights.",
		ns.translateSymbol)
	return ns
}
