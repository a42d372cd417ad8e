//go:build js && wasm

// Command bench is `glassnet bench` for the browser. bench/browser.mjs starts it and supplies the global object
// glassnetHost. It is a separate binary to keep the flag parser out of the playground's engine.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log"
	"os"
	"runtime"
	"syscall/js"
	"testing/fstest"
	"time"

	"github.com/alecthomas/kong"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/workload"
)

type benchFlags struct {
	workload.Flags
	Threads  int           `help:"Ignored: the browser's engine has one thread."`
	Strict   bool          `help:"Treat a storage fallback as an error."`
	JSON     bool          `help:"Print JSON instead of a table."`
	Duration time.Duration `default:"1s" help:"Duration of the measurement, and of the warm-up before it."`
}

func main() {
	log.SetFlags(0)
	var f benchFlags
	kong.Parse(&f, kong.Name("node bench/browser.mjs"))
	if err := runBenchmark(f, js.Global().Get("glassnetHost")); err != nil {
		log.Fatal(err)
	}
}

func runBenchmark(f benchFlags, host js.Value) error {
	engine, err := executor.NewRuntime(executor.Config{Strict: f.Strict, MemoryLimit: 3 << 30})
	if err != nil {
		return err
	}
	w, err := workload.Open(engine, hostFileSystem{host}, f.Flags)
	if err != nil {
		return err
	}
	job, err := w.Bind(true)
	if err != nil {
		return err
	}
	for _, note := range w.Notes {
		log.Println("note:", note)
	}
	if err := job.Step(context.Background()); err != nil {
		return err
	}
	native := host.Call("fetch", "native", "")
	if native.IsNull() {
		return errors.New("the native engine produced no reference results")
	}
	difference, err := compareWithNative(job.Results(), copyBytesToGo(native))
	if err != nil {
		return err
	}
	runtime.GC() // excludes the comparison's garbage from the measurement

	// The browser optimizes hot code in the background, so the warm-up is longer than the native one.
	timing, err := job.Benchmark(context.Background(), f.Duration, f.Duration)
	if err != nil {
		return err
	}
	text, err := json.Marshal(struct {
		workload.Timing
		Difference float64 `json:"difference"`
	}{timing, difference})
	host.Call("report", string(text))
	return err
}

// hostFileSystem reads any path on the machine that runs bench/browser.mjs.
type hostFileSystem struct{ host js.Value }

func (h hostFileSystem) Open(name string) (fs.File, error) {
	content := h.host.Call("fetch", "read", name)
	if content.IsNull() {
		return nil, &os.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return fstest.MapFS{"file": {Data: copyBytesToGo(content)}}.Open("file")
}

func copyBytesToGo(array js.Value) []byte {
	data := make([]byte, array.Length())
	js.CopyBytesToGo(data, array)
	return data
}

func (h hostFileSystem) ReadDir(name string) ([]fs.DirEntry, error) {
	entries := fstest.MapFS{}
	if names := h.host.Call("fetch", "list", name); !names.IsNull() {
		for i := range names.Length() {
			entries[names.Index(i).String()] = &fstest.MapFile{}
		}
	}
	return entries.ReadDir(".")
}
