package server

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"runtime/debug"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/notebook/files/disk"
	"github.com/glassnet/glassnet/session"
)

// RunEngine runs a session in the child process, with directory as its file system root and one JSON message per line.
// It returns when input closes, which happens however the server exits.
func RunEngine(config executor.Config, directory string, input io.Reader, output io.Writer, grants ...disk.Grant) error {
	if config.MemoryLimit > 0 {
		debug.SetMemoryLimit(int64(config.MemoryLimit))
	}
	root, err := os.OpenRoot(directory)
	if err != nil {
		return err
	}
	defer root.Close()

	messages := make(chan []byte, 4)
	scanner := bufio.NewScanner(input)
	scanner.Buffer(nil, session.MaxMessageBytes+1)
	go func() {
		defer close(messages)
		for scanner.Scan() {
			messages <- bytes.Clone(scanner.Bytes())
		}
	}()
	send := func(message []byte) error {
		_, err := output.Write(append(message, '\n'))
		return err
	}
	return session.Serve(session.Config{Runtime: config, Files: disk.NewConfined(root, grants...), Send: send}, messages)
}
