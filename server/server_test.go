package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
)

// TestMain also lets the test binary act as an engine. With "session" it runs RunEngine; with "engine" it echoes each
// input line, prefixed with its process ID.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "session" {
		if err := RunEngine(executor.Config{MemoryLimit: 96 << 20}, os.Args[2], os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		return
	}
	if len(os.Args) != 2 || os.Args[1] != "engine" {
		os.Exit(m.Run())
	}
	for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
		if scanner.Text() == "crash" {
			panic("intentional crash")
		}
		fmt.Println(os.Getpid(), scanner.Text())
	}
}

type serverFixture struct {
	*Server
	t         *testing.T
	directory string
	stop      func()
}

func startServer(t *testing.T, options ...func(*Server)) *serverFixture {
	f := &serverFixture{t: t, directory: t.TempDir()}
	root, err := os.OpenRoot(f.directory)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	f.Server = New(listener, Config{Root: root, NewEngineCommand: func() *exec.Cmd { return exec.Command(os.Args[0], "engine") }})
	for _, option := range options {
		option(f.Server)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		assert.NoError(t, f.Serve(ctx))
	}()
	f.stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(func() {
		f.stop()
		root.Close()
	})
	return f
}

type response struct {
	status int
	header http.Header
	body   string
}

// sendRequest replaces TOKEN in target with the access token. headers alternates names and values.
func (f *serverFixture) sendRequest(method, target, body string, headers ...string) response {
	target = "http://" + f.address.String() + strings.ReplaceAll(target, "TOKEN", f.token)
	request, err := http.NewRequest(method, target, strings.NewReader(body))
	require.NoError(f.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	r, err := http.DefaultClient.Do(request)
	require.NoError(f.t, err)
	defer r.Body.Close()
	content, err := io.ReadAll(r.Body)
	require.NoError(f.t, err)
	return response{r.StatusCode, r.Header, string(content)}
}

func TestPrivateRoutesRequireToken(t *testing.T) {
	f := startServer(t)
	for _, route := range []string{
		"GET /", "GET /api/socket", "GET /api/list/", "GET /api/files/a", "PUT /api/files/a", "POST /api/rename/a",
	} {
		method, path, _ := strings.Cut(route, " ")
		for _, query := range []string{"", "?token=", "?token=TOKENx", "?token=" + f.token[1:]} {
			assert.Equal(t, http.StatusForbidden, f.sendRequest(method, path+query, "").status, route+query)
		}
		assert.NotEqual(t, http.StatusForbidden, f.sendRequest(method, path+"?token=TOKEN", "").status, route)
	}
}

func TestPublicRoutesOmitTokenAndPath(t *testing.T) {
	f := startServer(t)
	for _, path := range []string{"/link", "/assets/theme.css", "/assets/static/app.js", "/assets/inspector/inspector.js"} {
		r := f.sendRequest("GET", path, "")
		assert.Equal(t, http.StatusOK, r.status, path)
		assert.NotContains(t, r.body, f.token)
		assert.NotContains(t, r.body, f.directory)
		assert.Contains(t, r.header.Get("Content-Security-Policy"), "default-src 'none'")
		assert.NotContains(t, r.header.Get("Content-Security-Policy"), "unsafe-inline")
	}
}

func TestHostAndOriginAreChecked(t *testing.T) {
	f := startServer(t)
	serverAddress := f.address.String()
	for headers, allowed := range map[[2]string]bool{
		{serverAddress, ""}: true, {serverAddress, "http://" + serverAddress}: true,
		{"localhost:9", "http://localhost:9"}: true, {"[::1]:9", ""}: true,
		{"rebound.example", ""}: false, {"localhost.example:9", ""}: false, {"192.0.2.1:9", ""}: false,
		{serverAddress, "http://other.example"}: false, {serverAddress, "http://127.0.0.1:1"}: false,
		{serverAddress, "null"}: false,
	} {
		r := f.sendRequest("GET", "/?token=TOKEN", "", "Host", headers[0], "Origin", headers[1])
		assert.Equal(t, allowed, r.status == http.StatusOK, headers)
	}
}

func TestURLContainsTokenAndParameters(t *testing.T) {
	f := startServer(t)
	link, err := url.Parse(f.URL(url.Values{"notebook": {"a &b.py"}}))
	require.NoError(t, err)
	assert.Equal(t, url.Values{"token": {f.token}, "notebook": {"a &b.py"}}, link.Query())
	assert.NotEqual(t, f.token, startServer(t).token)
}
