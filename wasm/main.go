//go:build js && wasm

// Command wasm is the engine that runs in the browser: a session in a Web Worker, on the SIMD128 kernels.
//
// The script that starts it, web/assets/static/worker.js, supplies the global object glassnetHost.
package main

import (
	"errors"
	"log"
	"runtime/debug"
	"syscall/js"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/session"
)

// memoryLimit reserves a quarter of WebAssembly's address space for garbage and fragmentation.
const memoryLimit = 3 << 30

const memoryLimitHint = "the limit applies only in a browser; the native engine, `glassnet serve`, can use all system memory"

func main() {
	log.SetFlags(0)
	debug.SetMemoryLimit(memoryLimit)
	host := js.Global().Get("glassnetHost")
	messages := make(chan []byte, 64)
	go func() {
		for {
			message, err := awaitPromise(host.Call("receive"))
			if err != nil {
				log.Fatal(err)
			}
			messages <- []byte(message.String())
		}
	}()
	log.Fatal(session.Serve(session.Config{
		Runtime: executor.Config{MemoryLimit: memoryLimit, MemoryLimitHint: memoryLimitHint},
		Files:   hostFileSystem{host},
		Send: func(message []byte) error {
			host.Call("send", string(message))
			return nil
		},
		Yield: func() { _, _ = awaitPromise(host.Call("pause")) }, // the promise is never rejected
	}, messages))
}

// awaitPromise blocks until promise settles. The worker's event loop runs once all goroutines are blocked.
func awaitPromise(promise js.Value) (value js.Value, err error) {
	settled := make(chan struct{})
	resolve := js.FuncOf(func(_ js.Value, args []js.Value) any {
		value = args[0]
		close(settled)
		return nil
	})
	defer resolve.Release()
	reject := js.FuncOf(func(_ js.Value, args []js.Value) any {
		err = errors.New(args[0].Get("message").String())
		close(settled)
		return nil
	})
	defer reject.Release()
	promise.Call("then", resolve, reject)
	<-settled
	return value, err
}
