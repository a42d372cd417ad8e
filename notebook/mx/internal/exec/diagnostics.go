package exec

import (
	"cmp"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) defineDiagnostics(mx *python.Module) {
	mx.AddFunction("fallbacks()", "The storage fallbacks and conversions so far, each with its count and seconds.",
		func() ([]*python.Record, error) {
			err := ns.env.Runtime.WaitAll()
			return sliceutil.Map(ns.env.Runtime.Events(), func(e executor.Event) *python.Record {
				from := cmp.Or(e.From, &e.Device)
				return newFallbackRecord(e.Fallback, "from_device", from.String(), "count", e.Count, "seconds", e.Time.Seconds())
			}), err
		}).
		AddFunction("strict(on=True)", "Makes a storage fallback an error in later binds and calls.", ns.env.Runtime.SetStrict).
		AddFunction("primitive_cache()", "The cache's entries, bytes, hits, misses, evictions and keys.", func() *python.Record {
			var keys []string
			for _, entry := range ns.env.Runtime.Cache().Entries() {
				keys = append(keys, entry.Key)
			}
			counts := newNumericRecord("", ns.env.Runtime.Cache().Stats()).Keywords()
			return python.NewRecord("PrimitiveCache", append(counts, python.Keyword{Name: "keys", Value: python.ToValue(keys)}))
		})
}

func newFallbackRecord(f plan.Fallback, extraFields ...any) *python.Record {
	return base.NewRecord("Fallback", append([]any{
		"node", f.Node, "line", f.Location.Line, "op", f.Op, "in_stypes", formatEach(f.In), "out_stypes", formatEach(f.Out), "attrs", f.Attrs,
		"device", f.Device.String(), "bytes", f.Bytes, "upstream", f.Upstream, "way_out", f.SuggestedFix,
	}, extraFields...)...)
}
