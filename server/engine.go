package server

import (
	"bufio"
	"bytes"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// engine is a child process that runs one session. It outlives its connection, so that a page reload preserves the
// notebook's variables.
type engine struct {
	process          *exec.Cmd
	reconnectTimeout time.Duration

	inputMu sync.Mutex
	input   io.Writer

	mu             sync.Mutex
	conn           *websocket.Conn // nil while detached
	disconnectedAt time.Time
	killTimer      *time.Timer
}

// relayOutput forwards each line of output to the current connection. It needs no queue: the session coalesces updates
// under backpressure, and a client requests a full frame when it reconnects.
func (e *engine) relayOutput(output io.Reader) {
	scanner := bufio.NewScanner(output)
	scanner.Buffer(make([]byte, 64<<10), maxEngineMessageBytes)
	for scanner.Scan() {
		conn := e.currentConn()
		if conn == nil {
			continue
		}
		_ = conn.SetWriteDeadline(time.Now().Add(writeTimeout)) // never fails
		if conn.WriteMessage(websocket.TextMessage, scanner.Bytes()) != nil {
			conn.Close()
		}
	}
}

// sendMessage writes message to the engine as one line. Replacing newlines is safe because valid JSON contains them
// only as whitespace.
func (e *engine) sendMessage(message []byte) error {
	e.inputMu.Lock()
	defer e.inputMu.Unlock()
	defer time.AfterFunc(writeTimeout, e.killProcess).Stop()
	_, err := e.input.Write(append(bytes.ReplaceAll(message, []byte("\n"), []byte(" ")), '\n'))
	return err
}

func (e *engine) killProcess() {
	_ = e.process.Process.Kill() // fails only if the process has exited
}

func (e *engine) currentConn() *websocket.Conn {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.conn
}

func (e *engine) attachConn(conn *websocket.Conn) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.conn != nil {
		go closeWithReason(e.conn, closeReplaced, "another tab has connected to this engine")
	}
	if e.killTimer != nil {
		e.killTimer.Stop()
	}
	e.conn = conn
}

func (e *engine) detachConn(conn *websocket.Conn) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.conn == conn {
		e.conn, e.disconnectedAt, e.killTimer = nil, time.Now(), time.AfterFunc(e.reconnectTimeout, e.killProcess)
	}
}

// firstLineWriter retains the first line of an engine's stderr and discards the stack trace that may follow.
type firstLineWriter struct{ text []byte }

func (w *firstLineWriter) Write(p []byte) (int, error) {
	w.text = append(w.text, p[:min(len(p), maxCloseReasonBytes-len(w.text))]...)
	return len(p), nil
}

func (w *firstLineWriter) String() string {
	line, _, _ := strings.Cut(string(w.text), "\n")
	return line
}
