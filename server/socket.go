package server

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"golang.org/x/time/rate"

	"github.com/glassnet/glassnet/session"
)

// Application-defined WebSocket close codes, documented in docs/protocol.md.
const (
	closeStopEngine   = 4000
	closeEngineExited = 4001
	closeReplaced     = 4002
)

const (
	messagesPerSecond   = 500
	messageBurst        = 2000
	maxEngineNameBytes  = 64
	maxCloseReasonBytes = 123 // a control frame's payload limit, minus the close code
)

// serveSocket forwards WebSocket messages to the named engine until the connection closes or the engine exits.
func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Query().Get("engine")
	if name == "" || len(name) > maxEngineNameBytes {
		http.Error(w, fmt.Sprintf("The engine parameter must have 1 to %d bytes.", maxEngineNameBytes), http.StatusBadRequest)
		return
	}
	conn, err := (&websocket.Upgrader{}).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has written the error response
	}
	defer conn.Close()
	conn.SetReadLimit(session.MaxMessageBytes)

	e, err := s.engines.attachConn(name, conn)
	if err != nil {
		closeWithReason(conn, websocket.CloseTryAgainLater, err.Error())
		return
	}
	defer e.detachConn(conn)

	limiter := rate.NewLimiter(s.messageRate, s.messageBurst)
	for {
		_, message, err := conn.ReadMessage()
		if err != nil {
			if websocket.IsCloseError(err, closeStopEngine) {
				e.killProcess()
			}
			return
		}
		if !limiter.Allow() {
			reason := fmt.Sprintf("rate limit of %v messages per second exceeded", s.messageRate)
			closeWithReason(conn, websocket.ClosePolicyViolation, reason)
			return
		}
		if e.sendMessage(message) != nil {
			e.killProcess() // startEngine sends the close reason after the process exits
		}
	}
}

// closeWithReason sends a close frame with code and the truncated reason, and closes conn.
func closeWithReason(conn *websocket.Conn, code int, reason string) {
	reason = strings.ToValidUTF8(reason[:min(len(reason), maxCloseReasonBytes)], "")
	// The error is ignored because a client that misses the close frame reconnects.
	_ = conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), time.Now().Add(time.Second))
	conn.Close()
}
