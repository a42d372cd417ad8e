package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServePrintsLoopbackURLForPath(t *testing.T) {
	directory := t.TempDir()
	for name, parameter := range map[string]string{"a b.py": "notebook", "net-symbol.JSON": "model"} {
		require.NoError(t, os.WriteFile(filepath.Join(directory, name), nil, 0o600))
		ctx, cancel := context.WithCancel(t.Context())
		printed, stdout := io.Pipe()
		status := make(chan int, 1)
		go func() {
			defer stdout.Close()
			h := &host{ctx: ctx, stdout: stdout, stderr: io.Discard, getenv: func(string) string { return "" }}
			status <- runCommandLine(h, []string{filepath.Join(directory, name), "--no-open", "--addr", ":0"})
		}()
		line, err := bufio.NewReader(printed).ReadString('\n')
		require.NoError(t, err)
		link, err := url.Parse(strings.TrimSpace(line))
		require.NoError(t, err)
		assert.Equal(t, "127.0.0.1", link.Hostname())
		assert.Equal(t, name, link.Query().Get(parameter))

		response, err := http.Get(link.String())
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, http.StatusOK, response.StatusCode)
		cancel()
		assert.Zero(t, <-status)
	}
}

func TestServeRejectsInvalidArgumentsBeforeListening(t *testing.T) {
	for expected, args := range map[string][]string{
		"pass a directory": {"no-such-command"},
		"--memory":         {"--memory", "lots"},
		"--addr":           {"--addr", "127.0.0.1"},
	} {
		var stderr strings.Builder
		h := &host{ctx: t.Context(), stdout: io.Discard, stderr: &stderr, getenv: func(string) string { return "" }}
		assert.Equal(t, 1, runCommandLine(h, append(args, "--no-open")))
		assert.Contains(t, stderr.String(), expected)
	}
}
