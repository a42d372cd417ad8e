// Package session serves one open notebook: it receives the page's messages, runs cells, and sends rendered output.
//
// The page owns the source text. A session holds a copy, the variables and the outputs, so terminating one loses no
// text. The host transports messages over a pipe or a worker's port; see docs/protocol.md.
//
// One goroutine owns the session state and handles messages. A second runs the current job and shares only its
// transcript and pendingResults, so it never blocks on the page.
package session

import (
	"encoding/json/v2"
	"sync"
	"time"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/examples"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/graphcell"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/web/inspector"
)

// heartbeatInterval is the period at which a running job calls Config.Yield and frames are sent.
const heartbeatInterval = 50 * time.Millisecond

// Config holds the host's dependencies for a session.
type Config struct {
	// Runtime.MemoryLimit also bounds the total live heap. Serve overwrites Runtime.OnEvent.
	Runtime executor.Config
	Files   files.FileSystem
	// Send transmits one message. While it blocks, the job keeps running and its changes are coalesced.
	Send func(message []byte) error
	// Yield, if set, is called by running work every heartbeatInterval. It is for hosts without preemption.
	Yield func()
}

type session struct {
	Config
	runtime     *executor.Runtime
	interpreter *notebook.Interpreter
	// emptyInterpreter has no variables. It serves completion and help while interpreter is busy.
	emptyInterpreter *notebook.Interpreter

	cells     []*cell
	cellsByID map[int]*cell

	jobScheduler
	inspectorState
	editHistory
	analysisRunner
	yieldMu sync.Mutex

	// sendFullFrame makes the next frame contain the complete state instead of a delta.
	sendFullFrame, lastSentBusy bool
	// outbox is sent before the next frame, and replies after it.
	outbox, replies []any
}

// Serve runs a session until messages is closed, config.Send fails, or a job over the memory limit does not stop.
func Serve(config Config, messages <-chan []byte) error {
	s := &session{Config: config}
	s.inspector, s.jobDone, s.analysisDone = inspector.New(), make(chan func(), 1), make(chan func(), 1)
	config.Runtime.OnEvent = s.handleRuntimeEvent
	var err error
	if s.runtime, err = executor.NewRuntime(config.Runtime); err != nil {
		return err
	}
	s.interpreter = s.newInterpreter(autoRunFileSystem{config.Files, &s.currentJob}, s.handleOutput)
	defer func() {
		if s.stopJobs(); s.cancelAnalysis != nil {
			s.cancelAnalysis()
		}
	}()

	for err == nil {
		var heartbeat <-chan time.Time
		if s.isBusy() {
			heartbeat = time.After(heartbeatInterval)
		}
		select {
		case data, isOpen := <-messages:
			if !isOpen {
				return nil
			}
			s.receiveMessage(data)
		case complete := <-s.jobDone:
			s.finishJob(complete)
		case complete := <-s.analysisDone:
			complete()
		case <-heartbeat:
		}
		s.startNextJob()
		if err = s.enforceMemoryLimit(); err == nil {
			err = s.flushMessages()
		}
		s.scheduleAnalysis()
	}
	return err
}

func (s *session) receiveMessage(data []byte) {
	var result any
	m, err := decodeMessage(data)
	if err == nil {
		result, err = s.handleMessage(m)
	}
	switch {
	case err != nil:
		s.replies = append(s.replies, reply{Type: "reply", Request: m.Request, Error: err.Error()})
	case m.Request != 0 && m.Type == "stop" && s.isBusy():
		s.stopReplies = append(s.stopReplies, reply{Type: "reply", Request: m.Request})
	case m.Request != 0:
		s.replies = append(s.replies, reply{Type: "reply", Request: m.Request, Result: result})
	}
}

func (s *session) handleMessage(m clientMessage) (result any, err error) {
	defer diag.Recover(&err)
	switch m.Type {
	case "hello":
		s.sendFullFrame = true
		s.inspector.Resend()
		s.inspector.ShowPeerTiming(nil, nil) // the page that requested the peer's timing may have closed
		machine := s.runtime.Machine()
		return helloResult{s.cellsByID == nil, machine.ISA().String(), machine.Threads()}, nil
	case "cells":
		return nil, s.setCells(m.Cells)
	case "run":
		return nil, s.runCells(m.IDs, m.Automatic)
	case "stop":
		s.stopJobs()
		return nil, nil
	case "cursor":
		return nil, s.moveCursor(m.Cell, m.Line)
	case "inspect":
		s.handleInspectorAction(m.Action)
		return nil, nil
	case "trial":
		return nil, s.enqueueBenchmark(m.Benchmark)
	case "timed":
		s.handlePeerTiming(m)
		return nil, nil
	case "example":
		return examples.Read(m.Name)
	case "control":
		return nil, s.setControl(m.Cell, m.Label, m.Value)
	case "complete":
		prefix, items := s.getIdleInterpreter().Complete(m.Before+m.After, len(m.Before))
		return completionResult{prefix, items}, nil
	case "help":
		if help, found := s.getIdleInterpreter().Help(m.Before+m.After, len(m.Before)); found {
			return help, nil
		}
		return nil, nil
	case "cell-for":
		return notebook.GenerateLoadCell(s.Files, s.runtime.Registry(), m.Name)
	case "graph-cell":
		return graphcell.InitialSource, nil
	case "parse":
		return parseNotebook(string(m.Content))
	case "format":
		return formatNotebook(m.Text, m.Cells)
	}
	return nil, diag.New("bad-message", "unknown message type %q", m.Type)
}

func (s *session) newInterpreter(fileSystem files.FileSystem, listener func(output.Output)) *notebook.Interpreter {
	return notebook.New(notebook.Config{Runtime: s.runtime, Files: fileSystem, Listener: listener, Zoo: examples.Networks()})
}

func (s *session) getIdleInterpreter() *notebook.Interpreter {
	if !s.isBusy() {
		return s.interpreter
	}
	if s.emptyInterpreter == nil {
		s.emptyInterpreter = s.newInterpreter(nil, nil)
	}
	return s.emptyInterpreter
}

// flushMessages sends the outbox, a frame and the replies. Replies come last, so that the page has rendered a request's
// effects when its promise resolves.
func (s *session) flushMessages() error {
	s.collectPendingResults(false)
	nextFrame := frame{Type: "frame", Busy: s.isBusy(), Cells: s.collectCellChanges(), Inspector: s.collectInspectorChanges()}
	if s.sendFullFrame || nextFrame.Busy != s.lastSentBusy || len(nextFrame.Cells) > 0 || len(nextFrame.Inspector) > 0 {
		s.outbox = append(s.outbox, nextFrame)
	}
	outgoing := s.outbox
	outgoing = append(outgoing, s.replies...)
	s.sendFullFrame, s.lastSentBusy, s.outbox, s.replies = false, nextFrame.Busy, nil, nil
	for _, m := range outgoing {
		data, err := json.Marshal(m, wireOptions)
		if err != nil {
			return err
		}
		if err := s.Send(data); err != nil {
			return err
		}
	}
	return nil
}
