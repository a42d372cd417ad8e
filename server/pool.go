package server

import (
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/glassnet/glassnet/session"
)

const (
	maxEngineCount = 64
	// maxEngineMessageBytes allows for the base64 encoding of the largest download.
	maxEngineMessageBytes = session.MaxDownloadBytes * 3 / 2
	// reconnectTimeout is how long an engine without a connection keeps running.
	reconnectTimeout = 2 * time.Minute
	// writeTimeout limits the write of one message to a WebSocket or to an engine.
	writeTimeout = 30 * time.Second
)

// enginePool holds the engine processes, keyed by the client-chosen name.
type enginePool struct {
	newCommand       func() *exec.Cmd
	reconnectTimeout time.Duration
	maxCount         int

	mu           sync.Mutex
	running      map[string]*engine
	closed       bool
	processGroup sync.WaitGroup
}

// attachConn attaches conn to the named engine, starting the engine if necessary.
func (pool *enginePool) attachConn(name string, conn *websocket.Conn) (*engine, error) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if pool.closed {
		return nil, errors.New("the server is shutting down")
	}
	e := pool.running[name]
	if e == nil {
		if len(pool.running) >= pool.maxCount && !pool.evictOldestDetached() {
			return nil, fmt.Errorf("too many open notebooks: the limit is %d per server", pool.maxCount)
		}
		var err error
		if e, err = pool.startEngine(name); err != nil {
			return nil, fmt.Errorf("cannot start the engine: %w", err)
		}
		pool.running[name] = e
	}
	e.attachConn(conn)
	return e, nil
}

// evictOldestDetached kills the engine that has been detached longest, and reports whether one existed. pool.mu must
// be held.
func (pool *enginePool) evictOldestDetached() bool {
	var oldestName string
	var oldestTime time.Time
	for name, e := range pool.running {
		e.mu.Lock()
		if e.conn == nil && (oldestName == "" || e.disconnectedAt.Before(oldestTime)) {
			oldestName, oldestTime = name, e.disconnectedAt
		}
		e.mu.Unlock()
	}
	if oldestName == "" {
		return false
	}
	pool.running[oldestName].killProcess()
	delete(pool.running, oldestName)
	return true
}

func (pool *enginePool) startEngine(name string) (*engine, error) {
	e := &engine{process: pool.newCommand(), reconnectTimeout: pool.reconnectTimeout}
	var stderr firstLineWriter
	e.process.Stderr = &stderr
	input, err := e.process.StdinPipe()
	if err != nil {
		return nil, err
	}
	e.input = input
	output, err := e.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := e.process.Start(); err != nil {
		return nil, err
	}
	pool.processGroup.Go(func() {
		e.relayOutput(output)
		e.killProcess()
		_ = e.process.Wait() // ProcessState records the exit status
		pool.mu.Lock()
		if pool.running[name] == e {
			delete(pool.running, name)
		}
		pool.mu.Unlock()
		reason := stderr.String()
		if reason == "" {
			reason = e.process.ProcessState.String()
		}
		if conn := e.currentConn(); conn != nil {
			closeWithReason(conn, closeEngineExited, reason)
		}
	})
	return e, nil
}

// close kills all engines and waits for them to exit.
func (pool *enginePool) close() {
	pool.mu.Lock()
	pool.closed = true
	for _, e := range pool.running {
		if conn := e.currentConn(); conn != nil {
			closeWithReason(conn, websocket.CloseGoingAway, "the server is shutting down")
		}
		e.killProcess()
	}
	pool.mu.Unlock()
	pool.processGroup.Wait()
}
