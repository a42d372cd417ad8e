package plan

import (
	"maps"
	"slices"
	"strings"
)

var optimizerStateCounts = map[string]int{
	"sgd": 0, "signsgd": 0, "momentum": 1, "nag": 1, "signum": 1, "adagrad": 1, "rmsprop": 1,
	"adam": 2, "adamw": 2, "adamax": 2, "nadam": 2, "adadelta": 2, "ftrl": 2, "ftml": 3,
}

// Optimizers lists the names that Options.Optimizer accepts.
func Optimizers() []string { return slices.Sorted(maps.Keys(optimizerStateCounts)) }

// LookupOptimizerStateCount returns the number of state arrays that the named optimizer allocates for each weight.
// The name is case-insensitive; "momentum" is SGD with a nonzero momentum.
func LookupOptimizerStateCount(name string) (count int, found bool) {
	count, found = optimizerStateCounts[strings.ToLower(name)]
	return count, found
}
