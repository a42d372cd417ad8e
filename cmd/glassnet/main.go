// Command glassnet plans, runs and times neural networks, and serves the playground.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/files/disk"
)

type commands struct {
	Serve   serveCommand   `cmd:"" default:"withargs" help:"Open the playground. This is the default command."`
	Plan    planCommand    `cmd:"" help:"Plan a model's memory, without weights and without allocating tensors."`
	Run     runCommand     `cmd:"" help:"Run a model once and save its outputs."`
	Bench   benchCommand   `cmd:"" help:"Time a model's steps."`
	Exec    execCommand    `cmd:"" help:"Run a notebook or a plain script, and print its output."`
	Site    siteCommand    `cmd:"" help:"Write the playground as static files that need no server."`
	Convert convertCommand `cmd:"" help:"Save a model for inference as ONNX, or as MXNet's two files."`
	Pack    packCommand    `cmd:"" help:"Place buffers in one arena: read id,lower,upper,size and print each row with its offset."`
	Passes  passesCommand  `cmd:"" help:"List the pass settings and each preset's values."`
	Engine  engineCommand  `cmd:"" hidden:""`
}

// host holds the process state that commands use, so that tests can replace it.
type host struct {
	ctx            context.Context
	stdout, stderr io.Writer
	getenv         func(name string) string
	// files mediates file access, so that no output overwrites an input.
	files disk.Guard
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal terminates the process immediately
	os.Exit(runCommandLine(&host{ctx: ctx, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv}, os.Args[1:]))
}

// runCommandLine runs one command line and returns the exit status.
func runCommandLine(h *host, args []string) int {
	err := parseAndRun(h, args)
	switch _, isUsageError := errors.AsType[*kong.ParseError](err); {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		return 130
	case isUsageError:
		fmt.Fprintf(h.stderr, "glassnet: %v\n  hint: see glassnet --help\n", err)
		return 2
	}
	fmt.Fprintln(h.stderr, "glassnet:", replaceControlChars(err.Error()))
	return 1
}

func parseAndRun(h *host, args []string) (err error) {
	defer diag.Recover(&err)
	parser, err := kong.New(&commands{}, kong.Name("glassnet"), kong.Writers(h.stdout, h.stderr),
		kong.Description("A neural-network executor with glass walls."), kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	if err != nil {
		return err
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		return err
	}
	return parsed.Run(h)
}
