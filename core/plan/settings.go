package plan

// Settings configures the passes. Start from passes.Preset; passes.SettingInfos documents the user-visible fields.
type Settings struct {
	// Preset names the preset that the settings were derived from. It is for display, and no pass reads it.
	Preset string

	InPlace, Sharing, AddTo, Layout, Mirror bool
	CSE, Fuse, Constants, Winograd          bool
	BulkTrain, BulkInference                bool
	MatchRange, GradSumCap                  int
	BulkForward, BulkBackward               int

	Ordering, Lean, Slicing bool
	Planner                 Planner
	// Budget is the maximum arena size in bytes, or 0 for no limit.
	Budget int
	// Small is the arena size in bytes up to which no pass trades time for memory.
	Small int

	// The remaining fields reproduce behaviours of MXNet 1.5.1 that only cost memory or time. The mxnet preset sets
	// them, and they have no setting names.

	// AllocateUnusedOutputs gives a buffer to an output that has no consumer.
	AllocateUnusedOutputs bool
	// PoolAsFloat32 matches values to pooled buffers as if every element had four bytes.
	PoolAsFloat32 bool
	// CopyReshapedVariables copies a reshaped variable instead of aliasing it.
	CopyReshapedVariables bool
	// DifferentiateAllNodes adds backward nodes even where no requested gradient depends on them.
	DifferentiateAllNodes bool
	// MXNetFallbacks selects a storage fallback wherever graph.Op.FallsBackInMXNet reports one.
	MXNetFallbacks bool
	// AddToInPlaceTerms applies add-to even to a gradient term that is already computed in place.
	AddToInPlaceTerms bool
}

// Planner is an algorithm that assigns arena addresses to values.
type Planner string

// The planners. All except Pools place each value by offset.
const (
	Pools     Planner = "pools"
	Greedy    Planner = "greedy"
	Heuristic Planner = "heuristic"
	Search    Planner = "search"
)

// PlacesByOffset reports whether each live range gets its own arena offset instead of a pooled buffer.
func (s *Settings) PlacesByOffset() bool { return s.Sharing && s.Planner != Pools }
