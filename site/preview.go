package site

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"time"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/session"
	"github.com/glassnet/glassnet/web/page"
)

// A preview contains the output that the notebook produces within these limits.
const (
	previewTimeout     = 3 * time.Second
	previewMemoryLimit = 3 << 30
)

// recordPreview runs the notebook through the page's protocol, and records the parse result and the last frame.
func recordPreview(ctx context.Context, text string, fileSystem files.FileSystem) (p page.Preview, err error) {
	// Use one thread, like the browser engine, because temp space depends on the thread count.
	machine, err := kernels.NewMachine(kernels.AvailableISAs()[0], 1)
	if err != nil {
		return p, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c := &sessionClient{ctx: ctx, outgoing: make(chan []byte, 1), incoming: make(chan sessionMessage)}
	defer close(c.outgoing)
	go func() {
		cancel(session.Serve(session.Config{
			Runtime: executor.Config{Machine: machine, MemoryLimit: previewMemoryLimit}, Files: fileSystem, Send: c.receiveMessage,
		}, c.outgoing))
	}()

	p.Parsed = c.sendRequest(clientMessage{"type": "parse", "content": []byte(text)})
	cells, codeCellIDs := decodeCells(p.Parsed)
	c.sendRequest(clientMessage{"type": "cells", "cells": cells})
	c.sendRequest(clientMessage{"type": "run", "ids": codeCellIDs, "automatic": true})
	for deadline := time.Now().Add(previewTimeout); ; time.Sleep(50 * time.Millisecond) {
		c.sendRequest(clientMessage{"type": "hello"}) // triggers a full frame
		if p.Frame = c.lastFrame.raw; c.err != nil || !c.lastFrame.Busy || time.Now().After(deadline) {
			return p, c.err
		}
	}
}

// decodeCells returns the cells in a "parse" result, and the IDs of the code cells.
func decodeCells(parsed jsontext.Value) (cells []clientMessage, ids []any) {
	var result struct {
		Cells []clientMessage `json:"cells"`
	}
	_ = json.Unmarshal(parsed, &result) // parsed is empty only if sessionClient.err is set
	for _, cell := range result.Cells {
		if cell["kind"] == string(notebook.Code) {
			ids = append(ids, cell["id"])
		}
	}
	return result.Cells, ids
}

type clientMessage = map[string]any

type sessionMessage struct {
	Type    string         `json:"type"`
	Error   string         `json:"error"`
	Request int            `json:"request"`
	Busy    bool           `json:"busy"`
	Result  jsontext.Value `json:"result"`
	raw     jsontext.Value
}

// sessionClient is the client side of the session protocol. Once err is set, sendRequest does nothing.
type sessionClient struct {
	ctx       context.Context
	outgoing  chan []byte
	incoming  chan sessionMessage
	lastFrame sessionMessage
	err       error
}

func (c *sessionClient) receiveMessage(data []byte) error {
	reply := sessionMessage{raw: data}
	if err := json.Unmarshal(data, &reply); err != nil {
		return err
	}
	select {
	case c.incoming <- reply:
		return nil
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
}

// sendRequest sends m and waits for its result.
func (c *sessionClient) sendRequest(m clientMessage) jsontext.Value {
	if c.err != nil {
		return nil
	}
	m["request"] = 1
	data, _ := json.Marshal(m) // m contains only JSON-encodable values
	c.outgoing <- data
	for {
		select {
		case reply := <-c.incoming:
			switch {
			case reply.Type == "frame":
				c.lastFrame = reply
			case reply.Error != "":
				c.err = errors.New(reply.Error)
				return nil
			case reply.Request != 0:
				return reply.Result
			}
		case <-c.ctx.Done():
			c.err = context.Cause(c.ctx)
			return nil
		}
	}
}
