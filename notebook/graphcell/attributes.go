package graphcell

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/notebook/mx"
)

func (e *editor) setAttrs(name string, attrs graph.Attrs) {
	for _, key := range slices.Sorted(maps.Keys(attrs)) {
		if n := e.nodesByName[name]; e.err == nil && n.op == nil {
			e.setVariableSpec(n, key, strings.TrimSpace(attrs[key]))
		} else if e.err == nil {
			e.setAttr(n, key, strings.TrimSpace(attrs[key]))
		}
	}
}

func (e *editor) setAttr(n *node, key, text string) {
	attrIndex := slices.IndexFunc(n.op.Attributes(), func(a graph.Attribute) bool { return a.Name == key })
	if attrIndex < 0 {
		e.recordError("%s has no attribute %s", n.op.Name, key)
		return
	}
	attribute, source := n.op.Attributes()[attrIndex], e.source
	if text == "" && attribute.Required {
		e.recordError("%s requires a value for attribute %s", n.name, key)
	} else if text != "" {
		e.err = checkAttribute(n.op, key, text)
	}
	switch i, isSet := n.attrArgIndices[key]; {
	case isSet && text == "" && n.call.Arguments[i].Keyword != "":
		source = n.call.RemoveArgument(source, i)
	case isSet:
		source = n.call.Arguments[i].Value.Replace(source, formatAttribute(attribute, cmp.Or(text, attribute.Default)))
	case text != "":
		source = n.setKeyword(source, key, formatAttribute(attribute, text))
	}
	// The attribute may remove inputs, as no_bias does, or add outputs.
	for last := len(n.inputs) - 1; e.err == nil && last > 0; last-- {
		if changed, err := Parse(source, e.registry); err == nil &&
			(n.inputNames == nil || len(changed.nodesByName[n.name].inputNames) > last) {
			break
		} else if n.inputs[last].argIndex >= 0 {
			e.disconnectInput(n.name, last)
			e.setAttr(e.nodesByName[n.name], key, text)
			return
		}
	}
	e.setSource(source)
	if changed := e.nodesByName[n.name]; n.outputCount == 1 && changed.outputCount > 1 {
		e.setSource(e.replaceUses(changed, outputRef{changed, 0}.String()))
	}
}

// checkAttribute returns an error if text does not parse as the attribute's type. Consistency with other attributes is
// checked when the cell runs, because the form changes one attribute at a time.
func checkAttribute(op *graph.Op, key, text string) error {
	attrs := mx.SampleAttrs(op)
	attrs[key] = text
	_, err := op.New(graph.Draft{Attrs: attrs, Inputs: make([]graph.Value, min(1, len(mx.SampleInputs(op))))})
	if err != nil && strings.Contains(err.Error(), key+" is "+strconv.Quote(text)) {
		return err
	}
	return nil
}

var specAttrKeys = map[string]string{"shape": graph.ShapeKey, "dtype": graph.DTypeKey, "stype": graph.StorageKey}

func (e *editor) setVariableSpec(n *node, key, text string) {
	key, attrs := cmp.Or(specAttrKeys[key], key), graph.Attrs{}
	if !slices.Contains(slices.Collect(maps.Values(specAttrKeys)), key) {
		e.recordError("unknown variable attribute %s: expected shape, dtype or stype", key)
		return
	} else if text != "" {
		attrs[key] = text
	}
	spec, err := graph.NewVariable(graph.Draft{Name: n.name, Attrs: attrs}).Declared()
	keyword, literal := formatSpecArgument(key, spec)
	e.err = err
	// A shape passed to mx.plan or simple_bind overrides the declared shape.
	if call, i := e.findShapeArgument(n.name); key == graph.ShapeKey && i >= 0 && literal != "" {
		e.setSource(call.Arguments[i].Value.Replace(e.source, literal))
		if n = e.nodesByName[n.name]; n.call.KeywordIndex(keyword) < 0 {
			return
		}
	}
	if literal != "" {
		e.setSource(n.setKeyword(e.source, keyword, literal))
	} else if i := n.call.KeywordIndex(keyword); i >= 0 {
		e.setSource(n.call.RemoveArgument(e.source, i))
	}
}
