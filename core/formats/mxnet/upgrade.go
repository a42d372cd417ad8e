package mxnet

import (
	"maps"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
)

// legacyAnnotations were written without underscores before MXNet 0.9.
var legacyAnnotations = []string{"lr_mult", "wd_mult", "ctx_group", "force_mirroring", "mirror_stage"}

// upgradeAttrs merges each node's attribute maps, and renames legacy annotations to __name__. An annotation such as
// weight_lr_mult moves to the input that it names.
func upgradeAttrs(nodes []nodeJSON) []graph.Attrs {
	attrsByNode := make([]graph.Attrs, len(nodes))
	for i, n := range nodes {
		merged := map[string]attrText{}
		maps.Copy(merged, n.Param)
		maps.Copy(merged, n.Attr)
		maps.Copy(merged, n.Attrs)
		attrsByNode[i] = graph.Attrs{}
		for key, value := range merged {
			owner := i
			for _, annotation := range legacyAnnotations {
				if key == annotation {
					key = "__" + annotation + "__"
				} else if input, ok := strings.CutSuffix(key, "_"+annotation); ok {
					if key = "__" + key + "__"; findInputBySuffix(nodes[:i], n, input) >= 0 {
						owner, key = findInputBySuffix(nodes[:i], n, input), "__"+annotation+"__"
					}
				}
			}
			attrsByNode[owner][key] = string(value)
		}
	}
	return attrsByNode
}

func findInputBySuffix(precedingNodes []nodeJSON, n nodeJSON, suffix string) int {
	for _, reference := range n.Inputs {
		if len(reference) > 0 && reference[0] >= 0 && reference[0] < len(precedingNodes) {
			if input := precedingNodes[reference[0]]; input.Op == "null" && strings.HasSuffix(input.Name, "_"+suffix) {
				return reference[0]
			}
		}
	}
	return -1
}
