package sym

import (
	"maps"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

// nodeScope holds the state of NameManager, Prefix and AttrScope, which applies to new nodes.
type nodeScope struct {
	counts      map[string]int
	prefix      string
	annotations graph.Attrs
}

func (n nodeScope) resolveName(name, hint string) string {
	if name == "" {
		hint = strings.ToLower(hint)
		name = hint + strconv.Itoa(n.counts[hint])
		n.counts[hint]++
	}
	return n.prefix + name
}

// mergeAnnotations returns a copy of attrs with annotations added. It rewrites each key as __key__, because an operator
// rejects other undeclared attributes.
func mergeAnnotations(attrs graph.Attrs, annotations map[string]string) graph.Attrs {
	merged := graph.Attrs{}
	maps.Copy(merged, attrs)
	for key, text := range annotations {
		if !graph.IsAnnotation(key) {
			key = "__" + key + "__"
		}
		merged[key] = text
	}
	return merged
}

func (ns *Namespace) newNameScope(prefix string) *base.ContextManager {
	counts := map[string]int{}
	return base.NewOverride(&ns.scope, func(old nodeScope) nodeScope { return nodeScope{counts, prefix, old.annotations} })
}

func (ns *Namespace) defineScopes(mx *python.Module) {
	mx.AddFunction("AttrScope(**attrs)", "Within a with statement, annotates every new node.",
		func(annotations map[string]string) *base.ContextManager {
			return base.NewOverride(&ns.scope.annotations, func(old graph.Attrs) graph.Attrs { return mergeAnnotations(old, annotations) })
		}).
		Set("name", python.NewModule("mx.name", "Automatic names.").
			AddFunction("NameManager()", "Within a with statement, automatic names count from 0.", func() *base.ContextManager { return ns.newNameScope("") }).
			AddFunction("Prefix(prefix)", "Within a with statement, new operators' names start with the prefix.", ns.newNameScope))
}
