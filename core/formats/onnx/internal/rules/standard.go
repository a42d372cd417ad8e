// Package rules holds the lowering rules of ONNX's standard domain, one family of operators in each file.
package rules

import "github.com/glassnet/glassnet/core/formats/onnx/internal/lower"

// AddTo adds the rules of the standard domain to table.
func AddTo(table lower.RuleTable) {
	addAttentionRules(table)
	addControlFlowRules(table)
	addCreationRules(table)
	addEinsumRules(table)
	addElementwiseRules(table)
	addExperimentalRules(table)
	addIndexingRules(table)
	addLayerRules(table)
	addQuantizationRules(table)
	addRandomRules(table)
	addRecurrentRules(table)
	addReductionRules(table)
	addResizeRules(table)
	addSamplingRules(table)
	addSequenceRules(table)
	addShapeRules(table)
	addSignalRules(table)
	addWindowRules(table)
	table.AllowAttributes(supportedAttributes)
}
