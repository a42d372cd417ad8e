// Package analysis plans a network again with other settings, for views that are too slow to compute while rendering.
// It allocates no tensors, so a task may run concurrently with a cell.
package analysis

import (
	"context"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

// Kind selects what a Task computes.
type Kind uint8

const (
	// ExactSearch replaces a draft plan with the result of the exact placement search.
	ExactSearch Kind = iota + 1
	// Savings plans each of the stages from MXNet's plan to the default one.
	Savings
	// TradeOff plans a range of memory budgets.
	TradeOff
)

// intermediateBudgetCount is the number of budgets that TradeOff plans between the minimum and no budget.
const intermediateBudgetCount = 7

// cacheKey is equal for two tasks that give the same result.
type cacheKey struct {
	kind        Kind
	fingerprint uint64
	settings    plan.Settings
}

func newCacheKey(kind Kind, w *model.Network) cacheKey {
	key := cacheKey{kind, w.Fingerprint(), w.Plan.Settings}
	switch kind {
	case Savings:
		key.settings = plan.Settings{}
	case TradeOff:
		key.settings.Budget = 0
	}
	return key
}

// HasSameInputs reports whether a and b are equal in all that an analysis of the given kind depends on.
func HasSameInputs(kind Kind, a, b *model.Network) bool {
	return newCacheKey(kind, a) == newCacheKey(kind, b)
}

// Task is one analysis of one network.
type Task struct {
	key     cacheKey
	network *model.Network
}

// NewTask returns the task that analyzes w.
func NewTask(kind Kind, w *model.Network) Task { return Task{newCacheKey(kind, w), w} }

// Equal reports whether the results of t and other are interchangeable.
func (t Task) Equal(other Task) bool {
	return t.key == other.key && (t.key.kind != ExactSearch || t.network == other.network)
}

// Result is the outcome of a Task. Only the fields of the task's kind are set.
type Result struct {
	key cacheKey
	Err error

	SearchedPlan *plan.Plan

	Stages    []Stage
	MXNetRows []passes.Comparison

	TradeOffPoints []passes.TradeOffPoint
}

// Run executes the task, on any goroutine.
func (t Task) Run(ctx context.Context) (r Result) {
	defer diag.Recover(&r.Err)
	r.key = t.key
	g, options := t.network.Plan.Source, t.network.Plan.Options
	options.Context, options.Quick = ctx, false
	options.Cache = nil // so that the log counts only the notebook's cache hits and misses
	switch t.key.kind {
	case ExactSearch:
		r.SearchedPlan, r.Err = passes.Build(g, options)
	case Savings:
		if r.Stages, r.Err = planStages(g, options); r.Err == nil {
			r.MXNetRows, r.Err = compareMXNetSettings(g, options)
		}
	case TradeOff:
		r.TradeOffPoints, r.Err = passes.ComputeTradeOff(ctx, g, options, intermediateBudgetCount)
	}
	return r
}

// CanReplace reports whether r.SearchedPlan, which must not be nil, was planned from the graph and settings of w.
func (r *Result) CanReplace(w *model.Network) bool {
	return w.Target.Plan != nil && w.Plan.Source == r.SearchedPlan.Source && newCacheKey(ExactSearch, w) == r.key
}

const maxCachedResults = 32

// Cache holds recent results, so that restoring a setting needs no planning. Create it with make.
type Cache map[cacheKey]*Result

// Find returns the result of an analysis of w, or nil.
func (c Cache) Find(kind Kind, w *model.Network) *Result { return c[newCacheKey(kind, w)] }

// Add stores r. A full cache is cleared first.
func (c Cache) Add(r *Result) {
	if len(c) >= maxCachedResults {
		clear(c)
	}
	c[r.key] = r
}
