package server

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/notebook/files"
)

func useSessionEngines(s *Server) {
	s.engines.newCommand = func() *exec.Cmd { return exec.Command(os.Args[0], "session", s.fileHandler.root.Name()) }
}

func (c client) sendMessage(message string) {
	require.NoError(c.t, c.WriteMessage(websocket.TextMessage, []byte(message)))
}

// runCell submits source as cell 1 and runs it without waiting for the result.
func (c client) runCell(source string) {
	text, err := json.Marshal(source)
	require.NoError(c.t, err)
	c.sendMessage(fmt.Sprintf(`{"type": "cells", "cells": [{"id": 1, "kind": "code", "source": %s}]}`, text))
	c.sendMessage(`{"type": "run", "ids": [1]}`)
}

// waitForMessage reads until a message contains text, and returns the size of the largest message read.
func (c client) waitForMessage(text string) (maxMessageBytes int) {
	c.t.Helper()
	require.NoError(c.t, c.SetReadDeadline(time.Now().Add(time.Minute)))
	for {
		_, message, err := c.ReadMessage()
		require.NoError(c.t, err, text)
		if maxMessageBytes = max(maxMessageBytes, len(message)); strings.Contains(string(message), text) {
			return maxMessageBytes
		}
	}
}

func (f *serverFixture) engineProcesses() map[string]*exec.Cmd {
	f.engines.mu.Lock()
	defer f.engines.mu.Unlock()
	processes := map[string]*exec.Cmd{}
	for name, e := range f.engines.running {
		processes[name] = e.process
	}
	return processes
}

const infiniteTrainingSource = `net = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=64)
exe = net.simple_bind(mx.cpu(), x=(64, 64))
print("begun" + "!")
while True:
    exe.forward(is_train=True)
    exe.backward(mx.nd.ones((64, 64)))`

func TestConcurrentEnginesAreIsolatedFromFailures(t *testing.T) {
	f := startServer(t, useSessionEngines)
	clients := make([]client, 30)
	for i := range clients {
		clients[i] = f.dialEngine(fmt.Sprint(i))
		clients[i].runCell(fmt.Sprintf("mine = %d\nprint('ready' + '!')", i))
		f.sendRequest("PUT", fmt.Sprintf("/api/files/%d.py?token=TOKEN", i), fmt.Sprint("text of ", i))
	}
	for _, c := range clients {
		c.waitForMessage("ready!")
	}
	processes := f.engineProcesses()
	killed, verbose, malformed, outOfMemory := clients[0], clients[1], clients[2], clients[3:6]

	killed.runCell(infiniteTrainingSource)
	killed.waitForMessage("begun!")
	require.NoError(t, processes["0"].Process.Kill())
	assert.Equal(t, closeEngineExited, killed.readCloseError().Code)

	verbose.runCell("while True:\n    print('x' * 1000)")
	assert.Less(t, verbose.waitForMessage("cell output exceeds"), 1<<20)

	for _, message := range []string{"", "{", "[]", "\x00\xff", `{"type": 1}`, strings.Repeat("[", 1<<20), "{}\n{}"} {
		malformed.sendMessage(message)
		malformed.waitForMessage(`"error"`)
	}

	for i, source := range []string{
		"kept = []\nwhile True:\n    kept.append('x' * 100000)",
		"kept = []\nwhile True:\n    kept.append(mx.nd.ones((1000, 1000)))",
		"kept = mx.nd.ones((100000, 100000))\nkept.wait_to_read()",
	} {
		outOfMemory[i].runCell(source)
		outOfMemory[i].waitForMessage("memory")
	}

	for i, c := range clients {
		assert.Equal(t, fmt.Sprint("text of ", i), f.sendRequest("GET", fmt.Sprintf("/api/files/%d.py?token=TOKEN", i), "").body)
		if c != killed {
			c.runCell("print('still', mine)")
			c.waitForMessage(fmt.Sprintf(`still %d\n`, i))
		}
	}

	clients[29].runCell(infiniteTrainingSource)
	clients[29].waitForMessage("begun!")
	f.stop()
	require.Len(t, processes, len(clients))
	for name, p := range processes {
		assert.NotNil(t, p.ProcessState, "engine %s is still running", name)
	}
}

// fullDiskFileSystem fails with ENOSPC after a partial write.
type fullDiskFileSystem struct{ files.FileSystem }

func (d fullDiskFileSystem) Write(outputs ...files.Output) error {
	write := func(w io.Writer) error { return outputs[0].Write(shortWriter{w}) }
	return d.FileSystem.Write(files.Output{Name: outputs[0].Name, Write: write})
}

type shortWriter struct{ io.Writer }

func (w shortWriter) Write(p []byte) (int, error) {
	n, _ := w.Writer.Write(p[:len(p)/2])
	return n, syscall.ENOSPC
}

func TestFullDiskPreservesPreviousContent(t *testing.T) {
	f := startServer(t, func(s *Server) {
		require.NoError(t, s.fileHandler.root.WriteFile("n.py", []byte("original"), 0o600))
		s.fileHandler.files = fullDiskFileSystem{s.fileHandler.files}
	})
	failedSave := f.sendRequest("PUT", notebookURL, "a longer text")
	assert.Equal(t, http.StatusUnprocessableEntity, failedSave.status)
	assert.Contains(t, failedSave.body, syscall.ENOSPC.Error())
	assert.Equal(t, "original", f.sendRequest("GET", notebookURL, "").body)
	assert.JSONEq(t, `["n.py"]`, f.sendRequest("GET", "/api/list/?token=TOKEN", "").body)
}
