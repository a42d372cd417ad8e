package session

import (
	"encoding/json"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/examples"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/files"
)

const infiniteLoopSource = "print('started')\nwhile True:\n    n += 1"

func (p *fakePage) startInfiniteLoop(id int) {
	p.startCells(id)
	p.waitUntil(func() bool { return p.statuses[id].State == stateRunning && p.getOutputText(id) == "started" })
}

func TestErrorCancelsBatchButNotLaterRuns(t *testing.T) {
	p := startSessionAndRun(t, "def f():\n    return 1 // 0", "f()", "print('next')")
	cellErr := p.statuses[2].Error
	require.NotNil(t, cellErr)
	assert.Equal(t, [2]int{1, 2}, [2]int{cellErr.Cell, cellErr.Line})
	assert.Equal(t, stateNew, p.statuses[3].State)
	p.runCells(3)
	assert.Equal(t, "next", p.getOutputText(3))
}

func TestStopPreservesVariablesAndClearsQueue(t *testing.T) {
	p := startSession(t, Config{}, "n = 1", infiniteLoopSource, "print(n > 0)")
	p.runCells(1)
	p.startInfiniteLoop(2)
	p.startCells(3)
	assert.Equal(t, stateQueued, p.statuses[3].State)
	p.mustRequest(jsonObject{"type": "stop"})
	assert.False(t, p.busy, "the reply is deferred until the job finishes")
	assert.Equal(t, []runState{stateStopped, stateNew}, []runState{p.statuses[2].State, p.statuses[3].State})
	p.runCells(3)
	assert.Equal(t, "True", p.getOutputText(3))
}

func TestRunningJobCallsYield(t *testing.T) {
	var yields atomic.Int32
	p := startSession(t, Config{Runtime: executor.Config{Serial: true}, Yield: func() { yields.Add(1) }}, "while True:\n    pass")
	p.startCells(1)
	require.Eventually(t, func() bool { return yields.Load() >= 2 }, time.Minute, time.Millisecond)
}

func TestBlockedSendDoesNotBlockCell(t *testing.T) {
	machine, err := kernels.NewMachine(kernels.Go, 1) // created outside the synctest bubble, where its cleanup runs
	require.NoError(t, err)
	config := Config{Runtime: executor.Config{Machine: machine, Serial: true}}
	synctest.Test(t, func(t *testing.T) {
		p := startSession(t, config, "for i in range(200000):\n    print(i)\nmx.nd.save('done', [])")
		p.in <- []byte(`{"type": "run", "ids": [1]}`)
		synctest.Wait()
		_, err := p.files.Open("done")
		require.NoError(t, err)
		p.waitUntil(func() bool { return p.statuses[1].State == stateDone })
		assert.True(t, strings.HasSuffix(p.getOutputText(1), "199999"))
	})
}

func TestLoneSurrogateIsReplaced(t *testing.T) {
	p := startSession(t, Config{})
	p.in <- []byte(`{"type": "cells", "cells": [{"id": 1, "kind": "code", "source": "print('a\ud800')"}]}`)
	p.runCells(1)
	assert.Equal(t, "a\ufffd", p.getOutputText(1))
}

func TestCellOverMemoryLimitIsCanceled(t *testing.T) {
	p := startSession(t, Config{Runtime: executor.Config{MemoryLimit: readLiveHeapBytes() + 64<<20}},
		"kept = []\nwhile True:\n    kept.append([str(i) for i in range(1000)])", "kept = None\nprint('freed')")
	p.runCells(1)
	require.NotNil(t, p.statuses[1].Error)
	assert.Contains(t, p.statuses[1].Error.Message, "memory")
	p.runCells(2)
	assert.Equal(t, "freed", p.getOutputText(2))
}

func TestStaleCells(t *testing.T) {
	p := startSessionAndRun(t, "a = 1", "b = a * 2", "print(b)")
	p.setCells("a = 1", "b = a * 3", "print(b)")
	assert.Equal(t, []int{2, 3}, p.listStaleCells())
	p.setCells("a = 1", "b = a * 2", "print(b)", "never_run")
	assert.Empty(t, p.listStaleCells())

	p.setCells("a = 5", "b = a * 2", "print(b)", "never_run")
	p.runCells(3)
	assert.Equal(t, []int{1, 2, 3}, p.listStaleCells(), "cell 3 used the previous value of a")
	p.runCells(1)
	assert.Empty(t, p.listStaleCells())
	assert.Equal(t, "10", p.getOutputText(3))
	assert.Equal(t, stateNew, p.statuses[4].State)

	p.setCells("a = 6", "b = a * 2", "print(b, 'half typed')")
	p.runCells(1)
	assert.Equal(t, []int{3}, p.listStaleCells(), "an edited cell is not rerun automatically")
}

func TestAutoRerunSkipsSlowCellsAndTheirExecutors(t *testing.T) {
	const bind = "exe = mx.sym.relu(mx.sym.var('x')).simple_bind(mx.cpu(), x=(2,))"
	p := startSession(t, Config{}, "n = 0", "print(n)", bind, infiniteLoopSource)
	p.runCells(1, 2, 3)
	p.startInfiniteLoop(4)
	p.mustRequest(jsonObject{"type": "stop"})
	p.setCells("n = 7", "print(n)", bind, infiniteLoopSource)
	p.runCells(1)
	assert.Equal(t, "7", p.getOutputText(2))
	assert.Equal(t, []int{3, 4}, p.listStaleCells())
	p.runCells(3)
	assert.Equal(t, []int{4}, p.listStaleCells())
}

func TestAutomaticRunCannotWriteFiles(t *testing.T) {
	p := startSession(t, Config{}, "mx.nd.save('w.params', [mx.nd.ones((1,))])")
	p.files.Put("w.params", []byte("original"))
	readContent := func() string {
		file, err := p.files.Open("w.params")
		require.NoError(t, err)
		data, err := io.ReadAll(io.NewSectionReader(file, 0, file.Size()))
		require.NoError(t, err)
		return string(data)
	}
	p.mustRequest(jsonObject{"type": "run", "ids": []int{1}, "automatic": true})
	p.waitUntilIdle()
	assert.Contains(t, p.getOutputText(1), "run the cell manually")
	assert.Equal(t, "original", readContent())
	p.runCells(1)
	assert.NotEqual(t, "original", readContent())
}

func TestHelloResendsFullState(t *testing.T) {
	p := startSessionAndRun(t, networkSource, "print('kept')")
	total := p.readMetric("total")
	clear(p.blocks)
	clear(p.statuses)
	clear(p.fragments)
	assert.Contains(t, p.mustRequest(jsonObject{"type": "hello"}), `"fresh":false`)
	assert.Equal(t, "kept", p.getOutputText(2))
	assert.Equal(t, total, p.readMetric("total"))
}

func TestInvalidMessagesReturnErrorsAndPreserveState(t *testing.T) {
	p := startSessionAndRun(t, "print(1)")
	for expected, message := range map[string]jsonObject{
		"unknown message type":   {"type": "dance"},
		"no code cell with id 9": {"type": "run", "ids": []int{9}},
		"cannot decode message":  {"type": "run", "ids": "all"},
		"positive and unique":    {"type": "cells", "cells": []jsonObject{{"id": 1, "kind": "code"}, {"id": 1, "kind": "code"}}},
		"at most 2000 cells":     {"type": "cells", "cells": make([]jsonObject, maxCells+1)},
		"binary file":            {"type": "parse", "content": []byte{1, 0, 0, 0, 2}},
		"has no source":          {"type": "format", "cells": []jsonObject{{"id": 1, "kind": "code"}}},
		"trial.cells must have":  {"type": "trial"},
		"at most 8.0 MiB":        {"type": "cells", "cells": []jsonObject{{"id": 1, "kind": "code"}, {"id": 2, "kind": "code", "source": strings.Repeat("#", MaxNotebookBytes)}}},
		"unknown example":        {"type": "example", "name": "nothing"},
	} {
		assert.Contains(t, p.sendRequest(message).Error, expected)
	}
	p.runCells(1)
	assert.Equal(t, "1", p.getOutputText(1))
}

func TestFormatPreservesUneditedCells(t *testing.T) {
	const text = "a = 1\r\n\r\n\r\n#%% Notes [md]\r\n#text\r\n# %% Last\r\nb = 2"
	file, err := parseNotebook(text)
	require.NoError(t, err)
	file.Cells[2].Source = new("b = 3")
	formatted, err := formatNotebook(file.Text, append(file.Cells, pageCell{ID: 9, Kind: notebook.Markdown, Source: new("new")}))
	require.NoError(t, err)
	assert.Equal(t, strings.Replace(text, "b = 2", "b = 3\r\n\r\n# %% [markdown]\r\n# new\r\n", 1), formatted)
}

func TestWelcomeNotebookProducesPlan(t *testing.T) {
	p := startSession(t, Config{})
	var text string
	require.NoError(t, json.Unmarshal([]byte(p.mustRequest(jsonObject{"type": "example", "name": examples.Welcome})), &text))
	file, err := parseNotebook(text)
	require.NoError(t, err)
	p.mustRequest(jsonObject{"type": "cells", "cells": file.Cells})
	for _, c := range file.Cells {
		if c.Kind == notebook.Code {
			p.runCells(c.ID)
			assert.Equal(t, stateDone, p.statuses[c.ID].State)
		}
	}
	assert.Contains(t, p.blocks[1][0], "<h1>")
	assert.Positive(t, p.readMetric("arena"))
}

func FuzzReceive(f *testing.F) {
	for _, seed := range []string{
		`{"type":"cells","cells":[{"id":1,"kind":"markdown","source":"# a"}]}`, `{"type":"cursor","cell":1,"line":2}`,
		`{"type":"inspect","action":{"do":"switch","name":"sharing","value":"off"}}`, `{"type":"parse","content":"IyAlJQ=="}`,
		`{"type":"format","text":"a","cells":[{"id":1,"kind":"code","source":"","origin":7}]}`, `[`,
		`{"type":"control","cell":1,"label":"a","value":"1"}`, `{"type":"complete","before":"mx."}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		messages := make(chan []byte, 2)
		messages <- []byte(`{"type":"cells","cells":[{"id":1,"kind":"code","source":"a = 1"}]}`)
		messages <- data
		close(messages)
		require.NoError(t, Serve(Config{Files: &files.Memory{}, Send: func(message []byte) error {
			assert.NotContains(t, string(message), "goroutine ")
			assert.NotContains(t, string(message), "runtime error")
			return nil
		}}, messages))
	})
}
