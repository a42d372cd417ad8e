package session

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/web/inspector"
)

const (
	// MaxMessageBytes is the maximum size of a message from the page.
	MaxMessageBytes = 48 << 20
	// MaxNotebookBytes is the maximum size of a notebook's source.
	MaxNotebookBytes = 8 << 20
	// MaxDownloadBytes is the maximum size of a file sent to the page.
	MaxDownloadBytes = 256 << 20
	maxCells         = 2000
)

// wireOptions apply to every message, in both directions.
var wireOptions = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true), // a cell may hold a lone surrogate, and may print any bytes
	json.Deterministic(true),        // an exported site embeds a frame, and is versioned by its hash
	jsonv1.FormatDurationAsNano(true),
)

// decodeMessage parses data. After an error, the result still has the request number if data has a valid one.
func decodeMessage(data []byte) (clientMessage, error) {
	var m clientMessage
	err := json.Unmarshal(data, &m, wireOptions)
	if err == nil {
		return m, nil
	}
	var envelope struct {
		Request int `json:"request"`
	}
	_ = json.Unmarshal(data, &envelope, wireOptions) // err already describes any failure
	return clientMessage{Request: envelope.Request}, diag.New("bad-message", "cannot decode message: %w", err)
}

// clientMessage is a message from the page. docs/protocol.md lists the fields of each type.
type clientMessage struct {
	Type string `json:"type"`
	// Request, if nonzero, requests a reply with the same number.
	Request int `json:"request"`

	Cells     []pageCell        `json:"cells"`
	IDs       []int             `json:"ids"`
	Automatic bool              `json:"automatic"`
	Cell      int               `json:"cell"`
	Line      int               `json:"line"`
	Label     string            `json:"label"`
	Value     string            `json:"value"`
	Text      string            `json:"text"`
	Content   []byte            `json:"content"`
	Before    string            `json:"before"`
	After     string            `json:"after"`
	Name      string            `json:"name"`
	Action    jsontext.Value    `json:"action"`
	Benchmark *benchmarkRequest `json:"trial"`
	Timing    *inspector.Timing `json:"timing"`
	Error     string            `json:"error"`
}

// pageCell is the wire representation of a cell.
type pageCell struct {
	ID   int           `json:"id"`
	Kind notebook.Kind `json:"kind"`
	// Source is nil if it is unchanged since the last message.
	Source *string `json:"source,omitzero"`
	// Origin is the cell's 1-based index in the opened file, or 0 for a new cell.
	Origin int `json:"origin,omitzero"`
}

type reply struct {
	Type    string `json:"type"`
	Request int    `json:"request,omitzero"`
	Result  any    `json:"result,omitzero"`
	Error   string `json:"error,omitempty"`
}

// frame holds the state changes since the previous frame.
type frame struct {
	Type      string               `json:"type"`
	Busy      bool                 `json:"busy"`
	Cells     []cellFrame          `json:"cells,omitempty"`
	Inspector []inspector.Fragment `json:"inspector,omitempty"`
}

type cellFrame struct {
	ID int `json:"id"`
	cellStatus
	Blocks map[int]string `json:"blocks,omitempty"`
}

type cellStatus struct {
	State      runState `json:"state"`
	Stale      bool     `json:"stale,omitzero"`
	DurationMS float64  `json:"ms,omitzero"`
	// Inspected is set if the inspector shows this cell's plan.
	Inspected  bool       `json:"inspected,omitzero"`
	Error      *cellError `json:"fault,omitzero"`
	BlockCount int        `json:"count"`
}

type runState string

const (
	stateNew     runState = "new"
	stateQueued  runState = "queued"
	stateRunning runState = "running"
	stateDone    runState = "done"
	stateFailed  runState = "failed"
	stateStopped runState = "stopped"
)

type cellError struct {
	HTML    string `json:"html"`
	Message string `json:"message"`
	Cell    int    `json:"cell,omitzero"`
	Line    int    `json:"line,omitzero"`
	Column  int    `json:"column,omitzero"`
}

// editMessage replaces a cell's source. The page ignores it if the current source differs from From.
type editMessage struct {
	Type   string `json:"type"`
	Cell   int    `json:"cell"`
	From   string `json:"from"`
	Source string `json:"source"`
}

// insertMessage requests that the page insert and run a code cell. If After is 0, the cell is appended.
type insertMessage struct {
	Type   string `json:"type"`
	After  int    `json:"after,omitzero"`
	Source string `json:"source"`
}

type revealMessage struct {
	Type string `json:"type"`
	Cell int    `json:"cell"`
	Line int    `json:"line"`
}

type downloadMessage struct {
	Type      string `json:"type"`
	Name      string `json:"name"`
	MediaType string `json:"mediaType"`
	Content   []byte `json:"content"`
}

// benchmarkMessage is forwarded by the page to a peer session on the other engine, which responds with a timingMessage.
// A nil Benchmark requests that the page terminate the peer session.
type benchmarkMessage struct {
	Type      string            `json:"type"`
	Benchmark *benchmarkRequest `json:"trial"`
}

type timingMessage struct {
	Type   string            `json:"type"`
	Timing *inspector.Timing `json:"timing,omitzero"`
	Error  string            `json:"error,omitempty"`
}

type completionResult struct {
	// Prefix is the text before the cursor that an item replaces.
	Prefix string                `json:"prefix"`
	Items  []notebook.Completion `json:"items,omitempty"`
}

type helloResult struct {
	// Fresh is set until the session receives its first cells message.
	Fresh   bool   `json:"fresh"`
	ISA     string `json:"isa"`
	Threads int    `json:"threads"`
}
