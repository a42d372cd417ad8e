package session

import (
	"encoding/json"
	"html"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/files"
)

type jsonObject = map[string]any

// fakePage is a protocol client that records the state a session sends.
type fakePage struct {
	t            *testing.T
	files        *gatedFileSystem
	in, out      chan []byte
	requestCount int

	sources   map[int]string
	statuses  map[int]cellStatus
	blocks    map[int]map[int]string
	fragments map[string]string
	busy      bool
	// otherMessages holds the messages other than frames, replies and edits.
	otherMessages []jsonObject
}

// gatedFileSystem blocks each Open on a receive from gate, if gate is non-nil.
type gatedFileSystem struct {
	files.Memory
	gate chan struct{}
}

func (f *gatedFileSystem) Open(name string) (files.File, error) {
	if f.gate != nil {
		<-f.gate
	}
	return f.Memory.Open(name)
}

// startSession serves sources as code cells with IDs from 1.
func startSession(t *testing.T, config Config, sources ...string) *fakePage {
	p := &fakePage{
		t: t, files: &gatedFileSystem{}, in: make(chan []byte, 16), out: make(chan []byte), sources: map[int]string{},
		statuses: map[int]cellStatus{}, blocks: map[int]map[int]string{}, fragments: map[string]string{},
	}
	config.Files, config.Send = p.files, func(message []byte) error {
		p.out <- message
		return nil
	}
	go func() {
		assert.NoError(t, Serve(config, p.in))
		close(p.out)
	}()
	t.Cleanup(func() {
		for close(p.in); <-p.out != nil; {
			continue
		}
	})
	p.setCells(sources...)
	return p
}

func startSessionAndRun(t *testing.T, sources ...string) *fakePage {
	p := startSession(t, Config{}, sources...)
	var ids []int
	for i := range sources {
		ids = append(ids, i+1)
	}
	p.runCells(ids...)
	return p
}

type serverMessage struct {
	frame
	Request      int
	Result       json.RawMessage
	Error        string
	Cell         int
	From, Source string
}

func (p *fakePage) receiveMessage() (m serverMessage) {
	var data []byte
	select {
	case data = <-p.out:
	case <-time.After(time.Minute):
		require.FailNow(p.t, "timed out waiting for a message", p.statuses)
	}
	require.NoError(p.t, json.Unmarshal(data, &m))
	switch m.Type {
	case "reply":
	case "edit":
		require.Equal(p.t, p.sources[m.Cell], m.From)
		p.sources[m.Cell] = m.Source
	case "frame":
		p.applyFrame(m.frame)
	default:
		var other jsonObject
		require.NoError(p.t, json.Unmarshal(data, &other))
		p.otherMessages = append(p.otherMessages, other)
	}
	return m
}

func (p *fakePage) applyFrame(f frame) {
	p.busy = f.Busy
	for _, c := range f.Cells {
		if p.statuses[c.ID] = c.cellStatus; p.blocks[c.ID] == nil {
			p.blocks[c.ID] = map[int]string{}
		}
		for i, block := range c.Blocks {
			p.blocks[c.ID][i] = block
		}
	}
	for _, fragment := range f.Inspector {
		p.fragments[fragment.Name] = fragment.HTML
	}
}

func (p *fakePage) waitUntil(condition func() bool) {
	for !condition() {
		p.receiveMessage()
	}
}

func (p *fakePage) waitUntilIdle() { p.waitUntil(func() bool { return !p.busy }) }

func (p *fakePage) sendRequest(message jsonObject) serverMessage {
	p.requestCount++
	message["request"] = p.requestCount
	data, err := json.Marshal(message)
	require.NoError(p.t, err)
	p.in <- data
	for {
		if m := p.receiveMessage(); m.Type == "reply" && m.Request == p.requestCount {
			return m
		}
	}
}

func (p *fakePage) mustRequest(message jsonObject) string {
	m := p.sendRequest(message)
	require.Empty(p.t, m.Error)
	return string(m.Result)
}

func (p *fakePage) setCells(sources ...string) {
	cells := []pageCell{}
	for i, source := range sources {
		p.sources[i+1] = source
		cells = append(cells, pageCell{ID: i + 1, Kind: notebook.Code, Source: &source})
	}
	p.mustRequest(jsonObject{"type": "cells", "cells": cells})
}

func (p *fakePage) startCells(ids ...int) { p.mustRequest(jsonObject{"type": "run", "ids": ids}) }

func (p *fakePage) runCells(ids ...int) {
	p.startCells(ids...)
	p.waitUntilIdle()
}

func (p *fakePage) sendAction(action jsonObject) {
	p.mustRequest(jsonObject{"type": "inspect", "action": action})
}

var htmlTagPattern = regexp.MustCompile(`<[^>]*>`)

// getOutputText returns a cell's output without HTML tags.
func (p *fakePage) getOutputText(id int) string {
	var text strings.Builder
	for i := range p.statuses[id].BlockCount {
		text.WriteString(p.blocks[id][i])
	}
	return strings.TrimSpace(html.UnescapeString(htmlTagPattern.ReplaceAllString(text.String(), "")))
}

func (p *fakePage) listStaleCells() (ids []int) {
	for id := 1; id <= len(p.statuses); id++ {
		if p.statuses[id].Stale {
			ids = append(ids, id)
		}
	}
	return ids
}

func (p *fakePage) readMetric(name string) int {
	match := regexp.MustCompile(`data-figure="` + name + `" data-amount="(-?\d+)"`).FindStringSubmatch(p.fragments["figures"])
	require.NotNil(p.t, match, p.fragments["figures"])
	amount, err := strconv.Atoi(match[1])
	require.NoError(p.t, err)
	return amount
}
