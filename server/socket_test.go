package server

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/session"
)

type client struct {
	*websocket.Conn
	t *testing.T
}

func (f *serverFixture) dialEngine(engine string) client {
	conn, r, err := websocket.DefaultDialer.Dial(
		fmt.Sprintf("ws://%v/api/socket?token=%s&engine=%s", f.address, f.token, engine), nil)
	require.NoError(f.t, err)
	r.Body.Close()
	f.t.Cleanup(func() { conn.Close() })
	require.NoError(f.t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	return client{conn, f.t}
}

// sendEcho returns the process ID of the echo engine and the line that it received.
func (c client) sendEcho(message string) (pid, received string) {
	require.NoError(c.t, c.WriteMessage(websocket.TextMessage, []byte(message)))
	_, reply, err := c.ReadMessage()
	require.NoError(c.t, err)
	pid, received, _ = strings.Cut(string(reply), " ")
	return pid, received
}

func (c client) fetchProcessID() string {
	pid, _ := c.sendEcho("")
	return pid
}

// readCloseError discards messages until the close frame arrives.
func (c client) readCloseError() *websocket.CloseError {
	for {
		if _, _, err := c.ReadMessage(); err != nil {
			closeErr, ok := errors.AsType[*websocket.CloseError](err)
			require.True(c.t, ok, err)
			return closeErr
		}
	}
}

func (f *serverFixture) countEngines(matches func(*engine) bool) (n int) {
	f.engines.mu.Lock()
	defer f.engines.mu.Unlock()
	for _, e := range f.engines.running {
		if matches(e) {
			n++
		}
	}
	return n
}

func matchAnyEngine(*engine) bool { return true }

func (f *serverFixture) waitForEngineCount(n int, matches func(*engine) bool) {
	require.Eventually(f.t, func() bool { return f.countEngines(matches) == n }, time.Minute, time.Millisecond)
}

func TestSendMessageReplacesNewlines(t *testing.T) {
	_, received := startServer(t).dialEngine("a").sendEcho("{\n}")
	assert.Equal(t, "{ }", received)
}

func TestEngineSurvivesReconnect(t *testing.T) {
	f := startServer(t)
	first := f.dialEngine("a")
	pid := first.fetchProcessID()
	first.Close()
	second := f.dialEngine("a")
	assert.Equal(t, pid, second.fetchProcessID())
	assert.NotEqual(t, pid, f.dialEngine("b").fetchProcessID())

	assert.Equal(t, pid, f.dialEngine("a").fetchProcessID())
	assert.Equal(t, closeReplaced, second.readCloseError().Code)
}

func TestEngineExitsOnRequestOrReconnectTimeout(t *testing.T) {
	f := startServer(t)
	stopped := f.dialEngine("a")
	stopped.fetchProcessID()
	require.NoError(t, stopped.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(closeStopEngine, "")))
	f.waitForEngineCount(0, matchAnyEngine)

	f = startServer(t, func(s *Server) { s.engines.reconnectTimeout = time.Millisecond })
	disconnected := f.dialEngine("a")
	disconnected.fetchProcessID()
	disconnected.Close()
	f.waitForEngineCount(0, matchAnyEngine)
}

func TestEngineCrashIsReportedAndIsolated(t *testing.T) {
	f := startServer(t)
	crashing, other := f.dialEngine("a"), f.dialEngine("b")
	pid := other.fetchProcessID()
	require.NoError(t, crashing.WriteMessage(websocket.TextMessage, []byte("crash")))
	assert.Equal(t, &websocket.CloseError{Code: closeEngineExited, Text: "panic: intentional crash"}, crashing.readCloseError())
	assert.Equal(t, pid, other.fetchProcessID())
}

func TestShutdownKillsAllEngines(t *testing.T) {
	f := startServer(t)
	c := f.dialEngine("a")
	c.fetchProcessID()
	f.stop()
	assert.Zero(t, f.countEngines(matchAnyEngine))
	assert.Equal(t, websocket.CloseGoingAway, c.readCloseError().Code)
}

func TestEngineCountIsLimited(t *testing.T) {
	f := startServer(t, func(s *Server) { s.engines.maxCount = 2 })
	evictable := f.dialEngine("a")
	evictable.fetchProcessID()
	f.dialEngine("b").fetchProcessID()
	assert.Equal(t, websocket.CloseTryAgainLater, f.dialEngine("c").readCloseError().Code)

	evictable.Close()
	f.waitForEngineCount(1, func(e *engine) bool { return e.currentConn() == nil })
	f.dialEngine("c").fetchProcessID()
	assert.Equal(t, 2, f.countEngines(matchAnyEngine))
}

func TestMessagesAreLimitedInSizeAndRate(t *testing.T) {
	f := startServer(t, func(s *Server) { s.messageRate, s.messageBurst = 0, 3 })
	oversized := f.dialEngine("a")
	message := make([]byte, session.MaxMessageBytes+1)
	go oversized.WriteMessage(websocket.TextMessage, message) //nolint:errcheck // the server disconnects mid-write
	assert.Equal(t, websocket.CloseMessageTooBig, oversized.readCloseError().Code)

	rateLimited := f.dialEngine("b")
	for range 3 {
		rateLimited.fetchProcessID()
	}
	require.NoError(t, rateLimited.WriteMessage(websocket.TextMessage, nil))
	assert.Equal(t, websocket.ClosePolicyViolation, rateLimited.readCloseError().Code)
}

func TestRejectedUpgradeStartsNoEngine(t *testing.T) {
	f := startServer(t)
	upgrade := []string{"Connection", "upgrade", "Upgrade", "websocket", "Sec-WebSocket-Version", "13",
		"Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA=="}
	assert.Equal(t, http.StatusBadRequest, f.sendRequest("GET", "/api/socket?token=TOKEN", "", upgrade...).status)
	assert.Equal(t, http.StatusForbidden,
		f.sendRequest("GET", "/api/socket?token=TOKEN&engine=a", "", append(upgrade, "Origin", "http://other.example")...).status)
	assert.Zero(t, f.countEngines(matchAnyEngine))
}
