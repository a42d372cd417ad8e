package base

import "github.com/glassnet/glassnet/notebook/python"

// ContextManager is the operand of a with statement.
type ContextManager struct {
	python.Object
	enter func() (exit func())
}

// Enter begins the with block, and returns the function that ends it.
func (b *ContextManager) Enter() func() { return b.enter() }

// NewOverride returns a context manager that sets *variable to change(*variable) on entry and restores it on exit.
func NewOverride[T any](variable *T, change func(old T) T) *ContextManager {
	return &ContextManager{enter: func() func() {
		old := *variable
		*variable = change(old)
		return func() { *variable = old }
	}}
}
