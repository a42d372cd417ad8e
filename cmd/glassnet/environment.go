package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// runtimeFlags are shared by the commands that create a runtime.
type runtimeFlags struct {
	Threads int  `placeholder:"N" help:"The thread count. Defaults to the number of cores."`
	Strict  bool `help:"Treat a storage fallback as an error."`
}

// buildRuntimeConfig applies flags, GLASSNET_ISA and MXNet's environment variables. Fallbacks are logged to stderr.
func (h *host) buildRuntimeConfig(flags runtimeFlags) (executor.Config, error) {
	config := executor.Config{Strict: flags.Strict, Serial: h.getenv("MXNET_ENGINE_TYPE") == "NaiveEngine"}
	isa := kernels.AvailableISAs()[0]
	var err error
	if name := h.getenv("GLASSNET_ISA"); name != "" {
		if isa, err = kernels.ParseISA(name); err != nil {
			return config, fmt.Errorf("GLASSNET_ISA: %w", err)
		}
	}
	if config.Machine, err = kernels.NewMachine(isa, flags.Threads); err != nil {
		return config, err
	}
	for _, source := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if limit, err := source(); err == nil && (config.MemoryLimit == 0 || limit < uint64(config.MemoryLimit)) {
			config.MemoryLimit = int(limit)
		}
	}
	if !slices.Contains([]string{"0", "false", "off"}, strings.ToLower(h.getenv("MXNET_STORAGE_FALLBACK_LOG_VERBOSE"))) {
		config.OnEvent = func(event executor.Event) {
			fmt.Fprintf(h.stderr, "glassnet: %s\n  hint: %s\n", replaceControlChars(event.String()), replaceControlChars(event.SuggestedFix))
		}
	}
	return config, nil
}

func (h *host) newRuntime(flags runtimeFlags) (*executor.Runtime, error) {
	config, err := h.buildRuntimeConfig(flags)
	if err != nil {
		return nil, err
	}
	return executor.NewRuntime(config)
}

// settingVariables maps MXNet's environment variables to pass settings. Later entries take precedence.
var settingVariables = []struct{ variable, setting string }{
	{"NNVM_EXEC_ENABLE_INPLACE", "inplace"},
	{"NNVM_EXEC_MATCH_RANGE", "match-range"},
	{"MXNET_EXEC_INPLACE_GRAD_SUM_CAP", "grad-sum-cap"},
	{"MXNET_BACKWARD_DO_MIRROR", "mirror"},
	{"MXNET_EXEC_BULK_EXEC_INFERENCE", "bulk-inference"},
	{"MXNET_EXEC_BULK_EXEC_TRAIN", "bulk-train"},
	{"MXNET_EXEC_BULK_EXEC_MAX_NODE_TRAIN", "bulk-forward"},
	{"MXNET_EXEC_BULK_EXEC_MAX_NODE_TRAIN", "bulk-backward"},
	{"MXNET_EXEC_BULK_EXEC_MAX_NODE_TRAIN_FWD", "bulk-forward"},
	{"MXNET_EXEC_BULK_EXEC_MAX_NODE_TRAIN_BWD", "bulk-backward"},
}

// readEnvironmentSettings returns the NAME=VALUE assignments of the settingVariables that are set.
func (h *host) readEnvironmentSettings() ([]string, error) {
	var assignments []string
	for _, v := range settingVariables {
		if value := h.getenv(v.variable); value != "" {
			if err := passes.ApplySetting(new(plan.Settings), v.setting, value); err != nil {
				return nil, diag.New("bad-setting", "%s: %w", v.variable, err)
			}
			assignments = append(assignments, v.setting+"="+value)
		}
	}
	return assignments, nil
}
