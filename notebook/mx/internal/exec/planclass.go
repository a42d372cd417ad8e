package exec

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

type planObject struct {
	python.Object
	plan *plan.Plan
}

func (ns *Namespace) newPlan(p *plan.Plan) *planObject {
	return &planObject{python.Object{Class: ns.planClass}, p}
}

func (p *planObject) Render() (output.Output, error) { return output.Plan{Plan: p.plan}, nil }

func (p *planObject) String() string { return strings.TrimSpace(output.Plan{Plan: p.plan}.Plain()) }

func (ns *Namespace) newPlanClass() *python.Class {
	return python.NewClass("Plan", "An execution plan: the operator order and the memory allocation. Create one with mx.plan.").
		AddProperty("bytes", "The memory: intermediate, workspace, arena, lower_bound, total and more.",
			func(p *planObject) python.Value { return newNumericRecord("Bytes", p.plan.Bytes) }).
		AddProperty("flops", "The arithmetic operations of one step.", func(p *planObject) int { return p.plan.FLOPs }).
		AddProperty("buffers", "The size of each buffer of the arena.", func(p *planObject) []int {
			return sliceutil.Map(p.plan.Buffers, func(b *plan.Buffer) int { return b.Bytes })
		}).
		AddProperty("segments", "The steps [from, to) of each bulk segment.", func(p *planObject) []starlark.Tuple {
			return sliceutil.Map(p.plan.Segments, func(s plan.Segment) starlark.Tuple { return python.NewTuple(s.From, s.To) })
		}).
		AddProperty("fallbacks", "The operators that would fall back to dense storage.", func(p *planObject) []*python.Record {
			return sliceutil.Map(p.plan.Fallbacks, func(f plan.Fallback) *python.Record { return newFallbackRecord(f) })
		}).
		AddProperty("steps", "Each operator, with its dispatch mode, resources and requests.", (*planObject).listSteps).
		AddProperty("conversions", "The copies into another layout or dtype that each step makes.", func(p *planObject) []*python.Record {
			return sliceutil.Map(passes.ListConversions(p.plan), func(c plan.Conversion) *python.Record {
				return base.NewRecord("Conversion", "node", c.Node.Name, "value", c.Value, "source", c.From, "target", c.To, "bytes", c.Bytes)
			})
		}).
		AddProperty("frozen", "The names of the float weights and constants that get no gradient in training.", func(p *planObject) []string {
			return workload.ListFrozenNames(p.plan, p.plan.Source.Roles(p.newRoleHints()))
		}).
		AddProperty("live", "The live bytes of the arena at each step.", (*planObject).listLiveBytes).
		AddMethod("reasons(name)", "The named pass's decision for each node, with its reason.", (*planObject).listReasons).
		AddMethod("bind()", "An executor on seeded values. They depend only on the variables' names, so two plans of a symbol get the same.",
			func(p *planObject) (*Executor, error) {
				job, err := workload.BindSeeded(ns.env.Runtime, p.plan)
				if err != nil {
					return nil, err
				}
				return ns.NewExecutor(job.Executor, Overrides{}), nil
			}).
		AddMethod("measure(seconds=0.2)", "Times complete steps on seeded values: median_ms, min_ms, p90_ms and steps.", ns.measurePlan).
		AddMethod("tradeoff(points=8)", "The arena size for each memory budget, and the estimated time relative to no budget.", ns.computeTradeOff).
		AddMethod("largest_batch(memory)",
			"The largest batch whose total fits in memory: a byte count, or a size such as '8GB'.", (*planObject).findLargestBatch).
		AddMethod("debug_str()", "The plan as text, one operator per line.", func(p *planObject) string { return p.plan.String() }).
		AddMethod("compare()", "The memory with no optimization, inplace, sharing, both, and forward only.", (*planObject).comparePasses)
}

// newNumericRecord returns a record of the numeric fields of the struct source, named by JSON tag or else in lower case.
func newNumericRecord(class string, source any) *python.Record {
	var fields []any
	for field, number := range reflect.ValueOf(source).Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); number.CanInt() || number.CanFloat() {
			fields = append(fields, cmp.Or(name, strings.Replace(strings.ToLower(field.Name), "max", "max_", 1)), number.Interface())
		}
	}
	return base.NewRecord(class, fields...)
}

func formatEach[T fmt.Stringer](items []T) []string { return sliceutil.Map(items, T.String) }

func (p *planObject) listSteps() (steps []*python.Record) {
	for _, s := range p.plan.Steps {
		if !s.Node.IsVariable() {
			compiled := cmp.Or(s.Compiled, &dispatch.CompiledOp{})
			steps = append(steps, base.NewRecord("Step", "node", s.Node.Name, "op", s.Node.OpName(), "dispatch", s.Dispatch.String(),
				"layout", s.Layout.String(), "resources", formatEach(s.Resources), "skipped", s.Skipped, "flops", s.FLOPs,
				"bytes", countOutputBytes(s),
				"backward", s.Index >= p.plan.ForwardSteps, "recomputes", s.IsRecomputation, "key", compiled.Key,
				"temp_bytes", compiled.TempBytes,
				"requests", sliceutil.Map(s.Out, func(v *plan.Value) string { return v.Request.String() }),
				"stypes", sliceutil.Map(s.Out, func(v *plan.Value) string { return v.Spec.Storage.String() })))
		}
	}
	return steps
}

// countOutputBytes returns the bytes that s writes. It excludes sparse outputs, which are sized at run time.
func countOutputBytes(s *plan.Step) (bytes int) {
	for _, v := range s.Out {
		if s.Runs() && !s.Hoisted && v.Request != graph.Null && !v.Spec.Storage.IsSparse() {
			bytes += v.Spec.Bytes()
		}
	}
	return bytes
}

func (p *planObject) comparePasses() (*base.Table, error) {
	rows, err := passes.Compare(p.plan.Source, p.plan.Options)
	t := &base.Table{Table: output.Table{Columns: []string{"passes", "intermediate, MiB", "arena", "total"}}}
	for _, row := range rows {
		b := row.Bytes
		t.Bars = append(t.Bars, float64(b.Intermediate))
		t.Rows = append(t.Rows, []string{row.Name, strconv.Itoa(b.Intermediate >> 20), diag.Bytes(b.Arena), diag.Bytes(b.Total)})
		t.Items = append(t.Items, base.NewRecord("Comparison", "name", row.Name, "bytes", newNumericRecord("Bytes", b)))
	}
	t.Bars = base.NormalizeBars(t.Bars)
	return t, err
}

func (p *planObject) listLiveBytes() (bytes []int) {
	for i, live := range p.plan.LiveBytes() {
		if !p.plan.Steps[i].Node.IsVariable() {
			bytes = append(bytes, live)
		}
	}
	return bytes
}

func (p *planObject) listReasons(name string) ([]*python.Record, error) {
	passNames := sliceutil.Map(p.plan.Reports, func(r plan.Report) string { return r.Pass })
	i := slices.Index(passNames, name)
	if i < 0 {
		return nil, diag.New(python.ValueError, "unknown pass %q", name).Suggest(name, passNames)
	}
	return sliceutil.Map(p.plan.Reports[i].Reasons, func(r plan.Reason) *python.Record {
		return base.NewRecord("Reason", "node", r.Node.Name, "acted", r.Applied, "text", r.Text)
	}), nil
}

func (ns *Namespace) measurePlan(p *planObject, seconds float64) (*python.Record, error) {
	if !(0 <= seconds && seconds <= time.Hour.Seconds()) {
		return nil, diag.New(python.ValueError, "seconds must be from 0 to 3600, got %s", python.FormatFloat(seconds))
	}
	job, err := workload.BindSeeded(ns.env.Runtime, p.plan)
	if err != nil {
		return nil, err
	}
	duration := time.Duration(seconds * float64(time.Second))
	timing, err := job.Benchmark(ns.env.Machine.Context(), duration/4, duration)
	return newNumericRecord("Timing", timing), err
}

func (ns *Namespace) computeTradeOff(p *planObject, pointCount int) ([]*python.Record, error) {
	const maximum = 100
	if pointCount < 0 || pointCount > maximum {
		return nil, diag.New(python.ValueError, "points must be from 0 to %d, got %d", maximum, pointCount)
	}
	points, err := passes.ComputeTradeOff(ns.env.Machine.Context(), p.plan.Source, p.plan.Options, pointCount)
	return sliceutil.Map(points, func(point passes.TradeOffPoint) *python.Record { return newNumericRecord("TradePoint", point) }), err
}

// listInputNames lists the inputs in graph order: the variables whose shapes were passed to mx.plan, and those inferred to be
// inputs.
func (p *planObject) listInputNames() []string {
	return graph.NamesOf(p.plan.Source.Inputs(p.newRoleHints()))
}

func (p *planObject) newRoleHints() graph.RoleHints {
	return graph.RoleHints{Inputs: slices.Collect(maps.Keys(p.plan.Options.Shapes))}
}

func (p *planObject) findLargestBatch(memory python.Value) (int, error) {
	text, err := python.Str(memory)
	if err != nil {
		return 0, err
	}
	limit, err := diag.ParseBytes(text)
	if err != nil {
		return 0, err
	}
	_, batch, err := passes.FindLargestBatch(p.plan.Source, p.plan.Options, p.listInputNames(), limit)
	if err != nil && diag.From("", err).Node != "" {
		return 0, diag.From("", err).WithNote("the error occurred at another batch size than the plan's; the model may have a fixed batch size")
	}
	return batch, err
}
