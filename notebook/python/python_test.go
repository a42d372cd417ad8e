package python_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/internal/fixtures"
	"github.com/glassnet/glassnet/notebook/python"
)

type testMachine struct {
	*python.Machine
	printed strings.Builder
}

func newTestMachine() *testMachine {
	s := &testMachine{Machine: python.NewMachine()}
	s.Write = func(text string, _ bool) error { s.printed.WriteString(text); return nil }
	return s
}

func (s *testMachine) runCell(ctx context.Context, source string) *diag.Error {
	err := s.Run(ctx, source, diag.Location{File: "cell", Line: 1, Column: 1}, func(python.Value) error { return nil })
	diagErr, _ := errors.AsType[*diag.Error](err)
	return diagErr
}

func TestOutputMatchesCPython(t *testing.T) {
	s := newTestMachine()
	require.Nil(t, s.runCell(t.Context(), string(fixtures.Read(t, "testdata/language.py"))))
	assert.Equal(t, string(fixtures.Read(t, "testdata/language.txt")), s.printed.String())
}

func TestFunctionsResolveGlobalsAtCallTime(t *testing.T) {
	s := newTestMachine()
	for _, cell := range []string{"rate = 1\ndef f(): return rate + g()", "rate = 2\ndef g(): return 10", "print(f())"} {
		require.Nil(t, s.runCell(t.Context(), cell))
	}
	assert.Equal(t, "12\n", s.printed.String())
}

func TestErrorMessages(t *testing.T) {
	const deep = "t = ()\nfor _ in range(20000): t = (t,)\n"
	for source, expected := range map[string]string{
		"x = (1,\n  2":                    "cell:1:5: '(' was never closed",
		"x = [1)":                         "cell:1:7: closing ')' does not match opening '[' on line 1",
		"x = 'é' 'abc":                    "cell:1:9: unterminated string literal",
		"x = “a”":                         "use straight quotes",
		"if 1:\n    x = 1\n  y = 2":       "cell:3:3: unindent does not match",
		"x = 1\n  y = 2":                  "cell:2:3: this line is indented",
		"if 1:\nx = 1":                    "cell:2:1: expected an indented block",
		"print 'a'":                       "write print(...)",
		"class A: pass":                   "cells have no classes",
		"def f(): yield 1":                "append to a list",
		"if (n := 1): pass":               "cells have no :=",
		"%matplotlib inline":              "magics do not run here",
		"!pip install x":                  "shell commands",
		"f(x) = 1":                        "cannot be assigned to",
		"f(a=1, 2)":                       "cannot follow one with a keyword",
		"f(a=1, a=2)":                     "repeated",
		"dict(a=1, **{'a': 2})":           "duplicate keyword argument",
		"break":                           "break belongs in a loop",
		"return 1":                        "return belongs in a function",
		"x = 1j":                          "not a number",
		"x = 010":                         "cannot start with 0",
		"x = b'a'":                        "no bytes",
		"x = 1\nf'a {x} {x + nope}'":      "cell:2:14: nope is not defined",
		"f'{1'":                           "never closed",
		"f'{1:q}'":                        "invalid format specifier",
		"'%d %d' % 1":                     "requires more than 1 value",
		"import torch":                    "no module named torch",
		"import matplotlib.pyplot as plt": "mx.viz.show",
		"from math import sqr":            "did you mean sqrt?",
		"count = 1\ncuont":                "did you mean count?",
		"x = 1\ndel x\nx":                 "cell:3:1: x is not defined",
		"a, b = 1, 2, 3":                  "3 values cannot be unpacked into 2 targets",
		"range(3 / 1)":                    "divide with //",
		"{'alpha': 1}['alpah']":           "did you mean alpha?",
		"1 + 'a'":                         "cell:1:3: unsupported operand types for +: an int and a str",
		"(-8) ** 0.5":                     "complex",
		"with 1: pass":                    "an int is not a context manager",
		"raise ValueError('bad')":         "cell:1:1: ValueError: bad",
		"for x in map(int, 'a'): pass":    `cell:1:1: "a" is not an integer`,

		"def f(x):\n  return 1 / x\ndef g(): f(0)\ng()": "cell:2:12: division by zero\n  note: in f(), called from cell:3\n  note: in g(), called from cell:4",
		"def f(x): pass\nf()":                           "cell:2:1: function f() missing 1 argument (x)",

		"def f(): f()\nf()":    "maximum recursion depth (1000) exceeded",
		"f = lambda: f()\nf()": "maximum recursion depth (1000) exceeded",
		"i = []\nfor _ in range(5000): i = map(abs, i)\nlist(i)": "iterator nesting depth exceeds 1000",
		"a = []\na.append(a)\nprint(a)":                          "reference cycle",
		"a, b = [], []\na.append(a)\nb.append(b)\na == b":        "reference cycle",
		deep + "{t: 1}":                      "key size exceeds",
		deep + "{1}.union([t])":              "key size exceeds",
		"[0] * 10**10":                       "container length exceeds",
		"list(range(10**12))":                "container length exceeds",
		"'a' * 10**10":                       "str size exceeds",
		"s = 'a' * 10**5\ns.replace('a', s)": "str size exceeds",
		"2 ** 10 ** 10":                      "int size exceeds",
		"x = 3\nwhile True: x *= x":          "int size exceeds",
		strings.Repeat("(", 200) + "1" + strings.Repeat(")", 200): "bracket nesting depth exceeds",
		"1" + strings.Repeat("+1", 5000):                          "more than 1000 operations",
		strings.Repeat("-", 5000) + "1":                           "more than 1000 operations",
	} {
		err := newTestMachine().runCell(t.Context(), source)
		if assert.NotNil(t, err, source) {
			assert.Contains(t, err.Error(), expected, "%.100s", source)
			assert.Positive(t, err.Location.Line, source)
		}
	}
}

// countdownContext is canceled after remainingPolls calls of Err. It has no Done channel, as on a host without
// preemption.
type countdownContext struct {
	context.Context
	remainingPolls int
}

func (p *countdownContext) Err() error {
	if p.remainingPolls--; p.remainingPolls < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellationStopsLoopsAndPreservesVariables(t *testing.T) {
	for _, source := range []string{
		"while True: pass", "sum(range(10**15))", "-1 in iter(range(10**15))", "any(False for _ in range(10**15))",
		"while True:\n  try:\n    while True: pass\n  except: pass", "import time\ntime.sleep(10**6)",
	} {
		s := newTestMachine()
		err := s.runCell(&countdownContext{context.Background(), 5}, "preserved = 7\n"+source)
		require.NotNil(t, err, source)
		assert.Equal(t, python.Cancelled, err.ID, source)
		require.Nil(t, s.runCell(t.Context(), "print(preserved)"))
		assert.Equal(t, "7\n", s.printed.String())
	}
}

func TestPanicBecomesUncatchableError(t *testing.T) {
	s := newTestMachine()
	s.AddBuiltin(python.NewFunction("broken()", "", func() { panic("oops") }))
	assert.Equal(t, "internal", s.runCell(t.Context(), "try: broken()\nexcept: pass").ID)
	assert.Nil(t, s.runCell(t.Context(), "x = 1"))
}

func FuzzRun(f *testing.F) {
	for part := range strings.SplitSeq(string(fixtures.Read(f, "testdata/language.py")), "\nprint") {
		f.Add("print" + part)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if err := newTestMachine().runCell(&countdownContext{context.Background(), 3}, source); err != nil {
			require.NotEqual(t, "internal", err.ID, "%v", err)
			require.NotContains(t, err.Message, "internal error")
			require.Positive(t, err.Location.Line)
		}
	})
}
