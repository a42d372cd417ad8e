// Command build compiles a Go program for the browser, optimizes it, and compresses it with Zstandard, as
// web/assets/static/program.js expects. docs/site.md says what each step saves. Run it from the module's root:
//
//	go run ./wasm/build -o engine.zstd.bin ./wasm
//
// With -optimize-only it rewrites a module that is already linked, so that tests run the code that browsers get.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// workDirectory is fixed, because its path is part of the keys of Go's build cache.
const workDirectory = ".tools/wasm"

var browserEnvironment = []string{"GOOS=js", "GOARCH=wasm"}

// noInlinePackages lists the packages in which inlining increases size far more than speed.
var noInlinePackages = []string{
	"github.com/yuin/goldmark/...",
	"github.com/glassnet/glassnet/core/formats/onnx/...",
	"github.com/glassnet/glassnet/notebook/...",
	"github.com/glassnet/glassnet/web/inspector/...",
	"github.com/glassnet/glassnet/web/transcript",
}

func main() {
	log.SetFlags(0)
	output := flag.String("o", "", "the output `file`")
	optimizeOnly := flag.Bool("optimize-only", false, "read a linked module instead of a package, and do not compress it")
	if flag.Parse(); *output == "" || flag.NArg() != 1 {
		log.Fatal("usage: go run ./wasm/build -o FILE PACKAGE, or -o FILE -optimize-only MODULE")
	}
	produce := buildModule
	if *optimizeOnly {
		produce = optimizeFile
	}
	module, err := produce(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(*output, module, 0o666); err != nil {
		log.Fatal(err)
	}
}

func buildModule(program string) ([]byte, error) {
	modFile, err := copyTemplWithStubs(workDirectory)
	if err != nil {
		return nil, err
	}
	linked := filepath.Join(workDirectory, filepath.Base(program)+".wasm")
	args := []string{"build", "-modfile", modFile, "-o", linked}
	// Operators are made of closures, and each inlined call would copy those of its callee.
	for _, pattern := range []string{"core/ops/...", "core/dispatch"} {
		args = append(args, "-gcflags", "github.com/glassnet/glassnet/"+pattern+"=-d=inlfuncswithclosures=0")
	}
	for _, pattern := range noInlinePackages {
		args = append(args, "-gcflags", pattern+"=-l")
	}
	if _, err := runGo(browserEnvironment, append(args, program)...); err != nil {
		return nil, err
	}
	module, err := optimizeFile(linked)
	if err != nil {
		return nil, err
	}
	return compressModule(module)
}

func optimizeFile(path string) ([]byte, error) {
	module, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if module, err = optimizeModule(module); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return module, nil
}

// runGo runs the go command and returns its standard output.
func runGo(environment []string, args ...string) (string, error) {
	command := exec.Command("go", args...)
	command.Env, command.Stderr = append(os.Environ(), environment...), os.Stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(output)), nil
}
