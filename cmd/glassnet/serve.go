package main

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pkg/browser"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/notebook/files/disk"
	"github.com/glassnet/glassnet/server"
)

// defaultAddress is fixed because the browser stores drafts by origin.
const defaultAddress = "127.0.0.1:8642"

type serveCommand struct {
	Path   string `arg:"" optional:"" default:"." help:"A directory, a notebook or a model. Only the files in its directory are accessible."`
	Addr   string `placeholder:"HOST:PORT" help:"The listen address. Defaults to 127.0.0.1:8642, or a free port if that is in use."`
	NoOpen bool   `help:"Do not open a browser."`
	engineFlags
}

func (c *serveCommand) Run(h *host) error {
	if _, err := c.buildConfig(h); err != nil {
		return err
	}
	root, query, err := c.openRoot()
	if err != nil {
		return err
	}
	defer root.Close()
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	listener, err := c.listen()
	if err != nil {
		return diag.From("cannot-listen", err).WithHint("--addr takes a host and a free port, such as 127.0.0.1:8000")
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		h.printNotes("other machines can reach this address, and the token is sent unencrypted")
	}
	var grants []disk.Grant
	if name := cmp.Or(query.Get("model"), query.Get("notebook")); name != "" {
		grants = findGrants(filepath.Join(root.Name(), name), query.Has("model"))
	}
	args := []string{"engine", root.Name(), "--memory=" + c.Memory, fmt.Sprint("--threads=", c.Threads), fmt.Sprint("--strict=", c.Strict)}
	for _, grant := range grants {
		args = append(args, "--readable="+grant.Path)
	}
	s := server.New(listener, server.Config{Root: root, Grants: grants, NewEngineCommand: func() *exec.Cmd { return exec.Command(executable, args...) }})
	pageURL := s.URL(query)
	fmt.Fprintln(h.stdout, pageURL)
	if !c.NoOpen {
		go func() {
			browser.Stdout, browser.Stderr = nil, nil
			if browser.OpenURL(pageURL) != nil {
				h.printNotes("no browser could be started; open the address above")
			}
		}()
	}
	return s.Serve(h.ctx)
}

// openRoot returns the directory to serve, and the query parameters that select the initial file.
func (c *serveCommand) openRoot() (*os.Root, url.Values, error) {
	directory, err := filepath.Abs(c.Path)
	if err != nil {
		return nil, nil, err
	}
	info, err := os.Stat(directory)
	if err != nil {
		return nil, nil, diag.InFile(c.Path, diag.New("cannot-open", "%w", formats.UnwrapPathError(err)).
			WithHint("pass a directory, a notebook or a model; glassnet --help lists the commands"))
	}
	query := url.Values{}
	if !info.IsDir() {
		parameter := "notebook"
		if extension := strings.ToLower(filepath.Ext(directory)); extension == ".json" || extension == ".onnx" {
			parameter = "model"
		}
		query.Set(parameter, filepath.Base(directory))
		directory = filepath.Dir(directory)
	}
	root, err := os.OpenRoot(directory)
	return root, query, err
}

func (c *serveCommand) listen() (net.Listener, error) {
	if strings.HasPrefix(c.Addr, ":") {
		return net.Listen("tcp", "127.0.0.1"+c.Addr) // a non-loopback host must be explicit
	} else if c.Addr != "" {
		return net.Listen("tcp", c.Addr)
	}
	if listener, err := net.Listen("tcp", defaultAddress); err == nil {
		return listener, nil
	}
	return net.Listen("tcp", "127.0.0.1:0")
}
