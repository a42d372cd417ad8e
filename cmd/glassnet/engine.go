package main

import (
	"os"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/notebook/files/disk"
	"github.com/glassnet/glassnet/server"
)

// engineFlags are forwarded by serve to its engine processes.
type engineFlags struct {
	runtimeFlags
	Memory string `placeholder:"4GiB" help:"The memory limit per notebook. Defaults to three quarters of system memory."`
}

func (f engineFlags) buildConfig(h *host) (executor.Config, error) {
	config, err := h.buildRuntimeConfig(f.runtimeFlags)
	config.MemoryLimit -= config.MemoryLimit / 4
	if err == nil && f.Memory != "" {
		limit, parseErr := diag.ParseBytes(f.Memory)
		if config.MemoryLimit = limit; parseErr != nil || config.MemoryLimit < 64<<20 {
			err = diag.New("bad-flag", "--memory must be a size of at least 64MiB, such as 4GiB, got %q", f.Memory)
		}
	}
	return config, err
}

// engineCommand is the child process of serve.
type engineCommand struct {
	Directory string   `arg:""`
	Readable  []string `sep:"none" help:"A file outside the directory that is readable as a symlink target."`
	engineFlags
}

func (c *engineCommand) Run(h *host) error {
	config, err := c.buildConfig(h)
	if err != nil {
		return err
	}
	var grants []disk.Grant
	for _, path := range c.Readable {
		grants = append(grants, disk.Grant{Path: path})
	}
	return server.RunEngine(config, c.Directory, os.Stdin, h.stdout, grants...)
}
