package lower

import (
	"maps"
	"slices"
	"strings"
)

// RuleTable maps the name of an ONNX operator, qualified unless its domain is the standard one, to its rule.
type RuleTable map[string]*Rule

// Rule lowers one ONNX operator to glassnet's operators. One rule serves every opset, mostly by checking which
// attributes and inputs the node has.
type Rule struct {
	inputNames []string // for messages and graph drawings
	attributes []string
	build      func(c *Call) []*Expr
}

// DefineMulti adds the rule of an operator with several outputs. inputNames is separated by spaces.
func (t RuleTable) DefineMulti(op, inputNames string, build func(c *Call) []*Expr) {
	t[op] = &Rule{inputNames: strings.Fields(inputNames), build: build}
}

// Define adds the rule of an operator with one output.
func (t RuleTable) Define(op, inputNames string, build func(c *Call) *Expr) {
	t.DefineMulti(op, inputNames, func(c *Call) []*Expr { return []*Expr{build(c)} })
}

// DefineUnary adds the rule of an operator with one input and one output.
func (t RuleTable) DefineUnary(op string, build func(c *Call, x *Expr) *Expr) {
	t.Define(op, "input", func(c *Call) *Expr { return build(c, c.Input(0)) })
}

// AllowAttributes declares the attributes that already defined rules implement, as "Op1 Op2: attr1 attr2;" entries.
// Any other attribute is rejected, so that one from a newer opset is never ignored.
func (t RuleTable) AllowAttributes(entries string) {
	for entry := range strings.SplitSeq(entries, ";") {
		ops, names, _ := strings.Cut(entry, ":")
		for op := range strings.FieldsSeq(ops) {
			t[op].attributes = strings.Fields(names)
		}
	}
}

func (r *Rule) lowerNode(c *Call) []*Expr {
	for _, name := range slices.Sorted(maps.Keys(c.Node.Attrs)) {
		// consumed_inputs is opset 1's hint for in-place execution, and ONNX reserves the prefix "__" for annotations.
		if name != "consumed_inputs" && !strings.HasPrefix(name, "__") && !slices.Contains(r.attributes, name) {
			c.Reject("the attribute %s is not supported", name)
		}
	}
	return r.build(c)
}
