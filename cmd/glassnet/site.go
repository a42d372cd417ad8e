package main

import (
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/files/disk"
	"github.com/glassnet/glassnet/site"
)

type siteCommand struct {
	Dir   string   `arg:"" help:"The output directory. An existing site is replaced, and other files are preserved."`
	Files []string `arg:"" optional:"" help:"Notebooks, data files, and directories that contain them. The notebooks become the site's lessons."`
}

func (c *siteCommand) Run(h *host) error {
	if slices.ContainsFunc(c.Files, func(name string) bool { return disk.IsSameFile(name, c.Dir) }) {
		return diag.New("bad-folder", "%s cannot hold both the lessons and the site", c.Dir).
			WithHint("pass a separate output directory as the first argument")
	}
	sourceFiles, err := site.ReadInputs(&h.files, c.Files)
	if err != nil {
		return err
	}
	siteFiles, err := site.Build(h.ctx, sourceFiles)
	if err != nil {
		return err
	}
	if err := siteFiles.Write(&h.files, c.Dir); err != nil {
		return err
	}
	// List the source files, since every visitor of the site can read them.
	t := h.newTable()
	for _, file := range sourceFiles {
		t.writeRow(file.Name, diag.Bytes(len(file.Content)))
	}
	if err := t.Flush(); err != nil {
		return err
	}
	totalBytes := 0
	for _, content := range siteFiles {
		totalBytes += len(content)
	}
	fmt.Fprintf(h.stdout, "%s holds the site, %s in all. Copy it to any web server.\n", replaceControlChars(c.Dir), diag.Bytes(totalBytes))
	return nil
}
