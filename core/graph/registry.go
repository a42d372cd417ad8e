package graph

import (
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
)

// Registry maps names and aliases to operators. Concurrent reads are safe once registration is complete.
type Registry struct {
	byName    map[string]*Op
	selectors []Selector
	passes    []Pass
}

// NewRegistry returns an empty registry.
func NewRegistry() *Registry { return &Registry{byName: map[string]*Op{}} }

// Clone returns a registry to which more operators can be added without changing r.
func (r *Registry) Clone() *Registry {
	return &Registry{maps.Clone(r.byName), r.Selectors(), r.Passes()}
}

// Add checks an operator's record and registers it. The record must not change afterwards.
func (r *Registry) Add(op *Op) error {
	newError := func(cause string) error { return diag.New("bad-operator", "the operator %q %s", op.Name, cause) }
	names := append([]string{op.Name}, op.Aliases...)
	switch {
	case op.Name == "" || op.Doc == "":
		return newError("must set Name and Doc")
	case slices.ContainsFunc(names, func(name string) bool { return r.byName[name] != nil }):
		return newError("has a name or an alias that is already registered")
	case op.Inputs == nil && !op.Variadic:
		return newError("must set Inputs or Variadic")
	case op.Shape == nil && op.Expand == nil && !op.Internal:
		return newError("has no shape rule")
	case op.Resources != nil && op.ResourcesFor != nil,
		op.Backward != nil && op.Backward.Resources != nil && op.Backward.ResourcesFor != nil:
		return newError("sets both Resources and ResourcesFor")
	case op.Grad != nil && op.Backward != nil:
		return newError("has both Grad and Backward")
	}
	op.attributes = describeAttrs(op.Attrs)
	if op.Backward != nil {
		op.backward = op.newBackwardOp()
	}
	for _, name := range names {
		r.byName[name] = op
	}
	return nil
}

// MustAdd is Add for a record that is fixed at compile time. It panics if op is invalid.
func (r *Registry) MustAdd(op *Op) {
	if err := r.Add(op); err != nil {
		panic(err)
	}
}

// Lookup returns the public operator with the given name or alias, or nil.
func (r *Registry) Lookup(name string) *Op {
	if op := r.byName[name]; op != nil && !op.Internal {
		return op
	}
	return nil
}

// Find returns a public or internal operator, or an error that suggests a spelling.
func (r *Registry) Find(name string) (*Op, error) {
	if op := r.byName[name]; op != nil {
		return op, nil
	}
	err := diag.New("unknown-operator", "unknown operator %q", name)
	if closest := diag.FindClosest(name, r.Names()); closest != "" {
		err = err.WithHint("did you mean %s?", closest)
	}
	return nil, err
}

// NewUnknownOp returns a placeholder for an unsupported operator, so that its graph can be opened, drawn and saved.
// Graph.CheckOperators rejects such a graph before planning.
func NewUnknownOp(name string, outputs int) *Op {
	op := &Op{Name: name, unknown: true, Outputs: Always(NumberedNames("output", outputs)...)}
	if outputs == 1 {
		op.Outputs = nil
	}
	return op
}

// Names returns the sorted names and aliases of the public operators.
func (r *Registry) Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.byName)), func(name string) bool { return r.byName[name].Internal })
}

// Ops returns the public operators, sorted by name.
func (r *Registry) Ops() []*Op {
	var ops []*Op
	for _, name := range r.Names() {
		if op := r.byName[name]; op.Name == name {
			ops = append(ops, op)
		}
	}
	return ops
}
