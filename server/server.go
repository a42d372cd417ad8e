// Package server serves the playground locally: the page, the files of one directory, and a session per page. Each
// session runs in a child process, so that a cell cannot crash the server.
package server

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/a-h/templ"
	"golang.org/x/time/rate"

	"github.com/glassnet/glassnet/notebook/files/disk"
	"github.com/glassnet/glassnet/web/assets"
	"github.com/glassnet/glassnet/web/page"
)

// Config configures a Server.
type Config struct {
	// Root is the only directory that the server reads and writes.
	Root *os.Root
	// Grants lists the files outside Root that symbolic links may resolve to.
	Grants []disk.Grant
	// NewEngineCommand returns the command of a child process that calls RunEngine.
	NewEngineCommand func() *exec.Cmd
}

// Server serves the playground on one listener.
type Server struct {
	listener    net.Listener
	address     *net.TCPAddr
	token       string
	fileHandler *fileHandler
	engines     *enginePool
	// messageRate and messageBurst limit the incoming messages of each connection.
	messageRate  rate.Limit
	messageBurst int
}

// New returns a server with a random access token. listener must be a TCP listener.
func New(listener net.Listener, config Config) *Server {
	return &Server{
		listener: listener, address: listener.Addr().(*net.TCPAddr), token: rand.Text(),
		fileHandler: newFileHandler(config.Root, config.Grants),
		engines: &enginePool{
			newCommand: config.NewEngineCommand, reconnectTimeout: reconnectTimeout, maxCount: maxEngineCount,
			running: map[string]*engine{},
		},
		messageRate: messagesPerSecond, messageBurst: messageBurst,
	}
}

// URL returns the page's URL, with the token and parameters as its query.
func (s *Server) URL(parameters url.Values) string {
	address := *s.address
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	link := "http://" + address.String() + "/?token=" + s.token
	if len(parameters) > 0 {
		link += "&" + parameters.Encode()
	}
	return link
}

// Serve handles requests until ctx is canceled. All engines have exited when it returns.
func (s *Server) Serve(ctx context.Context) error {
	defer s.engines.close()
	server := &http.Server{
		Handler: s.requireSameOrigin(s.newRouter()), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute,
	}
	serveErr := make(chan error, 1)
	go func() { serveErr <- server.Serve(s.listener) }()
	select {
	case err := <-serveErr:
		return err
	case <-ctx.Done():
	}
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second) // for in-flight writes
	defer cancel()
	if err := server.Shutdown(shutdownCtx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

func (s *Server) newRouter() http.Handler {
	path := s.fileHandler.root.Name()
	digest := sha256.Sum256([]byte(path))
	pageHandler := templ.Handler(page.Page(page.NewServerHost(filepath.Base(path), hex.EncodeToString(digest[:8]))))

	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.requireToken(pageHandler.ServeHTTP))
	// A share link contains no token, so its page is restricted to the browser engine until the user supplies one.
	mux.Handle("GET /link", pageHandler)
	mux.Handle("GET /assets/", http.StripPrefix("/assets", assets.Handler()))
	mux.HandleFunc("GET /api/socket", s.requireToken(s.serveSocket))
	mux.HandleFunc("GET /api/list/{name...}", s.requireToken(s.fileHandler.wrapHandler(s.fileHandler.listDirectory)))
	mux.HandleFunc("GET /api/files/{name...}", s.requireToken(s.fileHandler.wrapHandler(s.fileHandler.readFile)))
	mux.HandleFunc("PUT /api/files/{name...}", s.requireToken(s.fileHandler.wrapHandler(s.fileHandler.writeFile)))
	mux.HandleFunc("POST /api/rename/{name...}", s.requireToken(s.fileHandler.wrapHandler(s.fileHandler.renameFile)))
	return mux
}
