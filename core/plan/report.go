package plan

import (
	"time"

	"github.com/glassnet/glassnet/core/graph"
)

// Report is the record of one pass.
type Report struct {
	Pass, Doc string
	// Ran is false if the pass was disabled or not applicable. Summary then gives the cause.
	Ran     bool
	Summary string
	Reasons []Reason
	// Graph is the graph after the pass.
	Graph    *graph.Graph
	Duration time.Duration
}

// Reason is one decision of a pass about one node.
type Reason struct {
	Node *graph.Node
	// Applied is false if the pass considered a transformation and rejected it.
	Applied bool
	Text    string
}

// Conversion is a copy into another layout or dtype: either a node, or a temporary inside an operator.
type Conversion struct {
	Node *graph.Node
	// Value names the converted value. From and To name its layouts or its dtypes.
	Value, From, To string
	Bytes           int
}
