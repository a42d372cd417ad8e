package main

import (
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/workload"
)

// modelFlags are the flags that plan, run and bench share.
type modelFlags struct {
	workload.Flags
	runtimeFlags
}

// openWorkload reads a model. The environment overrides the preset, and --set overrides both.
func (h *host) openWorkload(flags modelFlags) (*executor.Runtime, *workload.Workload, error) {
	runtime, err := h.newRuntime(flags.runtimeFlags)
	if err != nil {
		return nil, nil, err
	}
	settings, err := h.readEnvironmentSettings()
	if err != nil {
		return nil, nil, err
	}
	flags.Set = append(settings, flags.Set...)
	protectCheckpoints(&h.files, flags.Model)
	w, err := workload.Open(runtime, inputFS{&h.files}, flags.Flags)
	return runtime, w, err
}

func (h *host) bindJob(flags modelFlags, fillWeights bool) (*workload.Job, error) {
	_, w, err := h.openWorkload(flags)
	if err != nil {
		return nil, err
	}
	job, err := w.Bind(fillWeights)
	if err == nil {
		h.printNotes(w.Notes...)
	}
	return job, err
}
