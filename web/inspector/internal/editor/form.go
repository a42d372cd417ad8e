package editor

import (
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

// maxInputCandidates bounds the list from which an input is chosen.
const maxInputCandidates = 200

// Field is one control of a node's form. An empty value omits the attribute.
type Field struct {
	graph.Attribute
	label, value string
}

// ListFields returns the form of n, the required fields first.
func (e Editor) ListFields(n *graph.Node) []Field {
	if n.IsVariable() {
		return listVariableFields(e.Network, n)
	}
	var required, optional []Field
	for _, a := range n.Op.Attributes() {
		f := Field{a, a.Name, n.Attrs[a.Name]}
		switch a.Type {
		case "bool":
			f.Choices = []string{"True", "False"}
		case "dtype":
			f.Choices = listDTypeNames()
		}
		if f.value != "" && len(f.Choices) > 0 && !slices.Contains(f.Choices, f.value) {
			f.Choices = append(slices.Clip(f.Choices), f.value) // an alternative spelling, such as 1 for True
		}
		if a.Required {
			required = append(required, f)
		} else if a.Name != graph.CountAttr {
			optional = append(optional, f)
		}
	}
	return append(required, optional...)
}

func listDTypeNames() []string { return sliceutil.Map(ndarray.DTypes(), ndarray.DType.String) }

func listVariableFields(w *model.Network, n *graph.Node) []Field {
	declared, _ := n.Declared() // an invalid declaration is shown as absent
	if shape, hasShape := w.Plan.Options.Shapes[n.Name]; hasShape {
		declared.Shape = shape
	}
	shapeField := Field{label: "shape", value: graph.Declare(declared)[graph.ShapeKey], Attribute: graph.Attribute{
		Name: graph.ShapeKey, Type: "tuple of int", Doc: "The weights' shapes follow from the inputs'.", Default: "such as 32, 784",
	}}
	if inferred := model.LookupSpec(w.CanvasSpecs(), n.Out(0)); inferred.Shape.Known() {
		shapeField.Default = inferred.Shape.String()
	}
	dtypeField := Field{label: "dtype", Attribute: graph.Attribute{Name: graph.DTypeKey, Default: "inferred", Choices: listDTypeNames()}}
	if declared.DType != ndarray.UnknownDType {
		dtypeField.value = declared.DType.String()
	}
	storages := []string{ndarray.Dense.String(), ndarray.RowSparse.String(), ndarray.CSR.String()}
	storageField := Field{label: "storage", Attribute: graph.Attribute{Name: graph.StorageKey, Default: "inferred", Choices: storages}}
	if declared.Storage != ndarray.UnknownStorage {
		storageField.value = declared.Storage.String()
	}
	return []Field{shapeField, dtypeField, storageField}
}

// normalizeTuple rewrites input such as "3x3" or "32 784" as a tuple. It returns other text for the operator to validate.
func normalizeTuple(text string) string {
	numbers := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("()[], xX×", r) })
	for _, number := range numbers {
		if _, err := strconv.ParseFloat(number, 64); err != nil {
			return text
		}
	}
	switch len(numbers) {
	case 0:
		return text
	case 1:
		return "(" + numbers[0] + ",)"
	}
	return "(" + strings.Join(numbers, ", ") + ")"
}

// listInputLabels returns the input names of n, and one more label if n is variadic.
func listInputLabels(n *graph.Node) []string {
	if n.Op.Variadic {
		return append(slices.Clip(n.InputNames()), "another")
	}
	return n.InputNames()
}

// listInputCandidates returns the current value of an input of n, and the values that would not create a cycle.
func listInputCandidates(w *model.Network, n *graph.Node, input int) []graph.Value {
	var values []graph.Value
	isDownstream := map[*graph.Node]bool{n: true}
	for _, other := range w.Target.Canvas.Nodes {
		if slices.ContainsFunc(other.Inputs, func(v graph.Value) bool { return isDownstream[v.Node] }) {
			isDownstream[other] = true
		} else if other != n && w.FindImplicitOwner(other) == nil {
			values = append(values, other.Visible()...)
		}
	}
	values = values[max(len(values)-maxInputCandidates, 0):]
	if input < len(n.Inputs) && !slices.Contains(values, n.Inputs[input]) && w.FindImplicitOwner(n.Inputs[input].Node) == nil {
		values = append(values, n.Inputs[input])
	}
	return values
}

func formatCandidate(v graph.Value) string {
	if len(v.Node.Visible()) > 1 {
		return format.ShortenName(v.Name())
	}
	return format.ShortenName(v.Node.Name)
}
