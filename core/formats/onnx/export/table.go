package export

import (
	"strings"
	"sync"

	"github.com/glassnet/glassnet/core/graph"
)

// rule translates one node, and returns the name of its first output. It sets any others with call.setOutput.
type rule func(c *call) string

// ruleTable maps the name of a glassnet operator to its rule.
type ruleTable map[string]rule

// loadRules builds the table on first use.
var loadRules = sync.OnceValue(func() ruleTable {
	table := ruleTable{}
	addBinaryRules(table)
	addDetectionRules(table)
	addLayerRules(table)
	addBasicRules(table)
	addReductionRules(table)
	addShapeRules(table)
	addUnaryRules(table)
	return table
})

// define adds r for each of names, which is separated by spaces.
func (t ruleTable) define(names string, r rule) {
	for name := range strings.FieldsSeq(names) {
		t[name] = r
	}
}

// findRule returns the rule for op, or nil.
func findRule(op *graph.Op) rule { return loadRules()[op.EquivalentName()] }
