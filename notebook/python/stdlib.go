package python

import (
	"math"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
)

// newStandardModules returns the parts of Python's library that tutorials use.
func newStandardModules() []*Module {
	// In a browser the wall clock has millisecond resolution; the monotonic clock is finer.
	start := time.Now()
	elapsed := func() float64 { return time.Since(start).Seconds() }
	now := func() float64 { return float64(start.UnixMicro())/1e6 + elapsed() }
	return []*Module{
		newMathModule(), newLoggingModule(),
		NewModule("__future__", "").Set("print_function division absolute_import unicode_literals annotations", None),
		NewModule("collections", "Containers.").Set("OrderedDict", builtinClasses["dict"]).
			AddFunction("namedtuple(typename, field_names)", "Creates a tuple class with named fields.", newNamedTupleClass),
		NewModule("functools", "Higher-order functions.").
			AddFunction("reduce(function, items, initial=...)", "Combines the items from left to right.", (*Machine).builtinReduce),
		NewModule("sys", "The standard streams.").
			Set("stdout", &stream{Object{streamClass}, false}).Set("stderr", &stream{Object{streamClass}, true}),
		NewModule("time", "Time functions.").
			AddFunction("time()", "Seconds since the Unix epoch.", now).AddFunction("perf_counter()",
			"A monotonic clock, in seconds.", elapsed).
			AddFunction("sleep(seconds)", "Blocks for the given number of seconds.", (*Machine).sleep),
	}
}

type stream struct {
	Object
	isStderr bool
}

func (*stream) Description() string { return "sys.stdout or sys.stderr" }

var streamClass = NewClass("stream", "Standard output or standard error.").
	AddMethod("write(text)", "Writes text.", func(m *Machine, s *stream, text string) error { return m.Write(text, s.isStderr) }).
	AddMethod("flush()", "Does nothing: the stream is unbuffered.", func(*stream) {})

func (m *Machine) sleep(seconds float64) error {
	// Poll the context: in a browser, messages are delivered only during ctx.Err.
	const pollSeconds = 0.02
	for ; seconds > 0 && m.ctx.Err() == nil; seconds -= pollSeconds {
		time.Sleep(time.Duration(min(seconds, pollSeconds) * float64(time.Second)))
	}
	return m.ctx.Err()
}

func (m *Machine) builtinReduce(function, items, total Value) (Value, error) {
	err := m.forEachItem(items, func(item Value) (_ bool, err error) {
		if total != nil {
			item, err = m.Call(function, total, item)
		}
		total = item
		return true, err
	})
	if err == nil && total == nil {
		err = diag.New(TypeError, "reduce() of empty iterable with no initial value")
	}
	return total, err
}

func newMathModule() *Module {
	module := NewModule("math", "Mathematical functions.").
		Set("pi", starlark.Float(math.Pi)).Set("e", starlark.Float(math.E)).
		Set("inf", starlark.Float(math.Inf(1))).Set("nan", starlark.Float(math.NaN())).
		AddFunction("isnan(x)", "Whether x is NaN.", math.IsNaN).
		AddFunction("isinf(x)", "Whether x is infinite.", func(x float64) bool { return math.IsInf(x, 0) }).
		AddFunction("isfinite(x)", "Whether x is neither infinite nor NaN.", func(x float64) bool { return x-x == 0 }). //nolint:staticcheck // false for both
		AddFunction("isclose(a, b, rel_tol=1e-9, abs_tol=0)", "Whether a and b are equal within the tolerances.",
			func(a, b, relative, absolute float64) bool {
				return a == b || !math.IsInf(a-b, 0) && math.Abs(a-b) <= max(absolute, relative*max(math.Abs(a), math.Abs(b)))
			}).
		AddFunction("pow(x, y)", "x to the power y.", math.Pow).AddFunction("hypot(x, y)", "The Euclidean norm of (x, y).", math.Hypot).
		AddFunction("atan2(y, x)", "The angle of (x, y).", math.Atan2).
		AddFunction("log(x, base=None)", "The logarithm; natural by default.", func(x float64, base *float64) (float64, error) {
			if base != nil {
				return checkFiniteResult("log", x, math.Log(x)/math.Log(*base))
			}
			return checkFiniteResult("log", x, math.Log(x))
		}).
		AddFunction("prod(items)", "The product of the items.", func(items []Value) (total Value, err error) {
			total = starlark.MakeInt(1)
			for i := 0; i < len(items) && err == nil; i++ {
				total, err = ApplyBinary("*", total, items[i])
			}
			return total, err
		})
	for name, f := range map[string]func(float64) float64{
		"sqrt": math.Sqrt, "exp": math.Exp, "log2": math.Log2, "log10": math.Log10, "log1p": math.Log1p, "fabs": math.Abs,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "erf": math.Erf,
	} {
		module.AddFunction(name+"(x)", "The function "+name+".", func(x float64) (float64, error) { return checkFiniteResult(name, x, f(x)) })
	}
	for name, f := range map[string]func(float64) float64{"floor": math.Floor, "ceil": math.Ceil, "trunc": math.Trunc} {
		module.AddFunction(name+"(x)", "The "+name+" of x, as an int.", func(x Value) (Value, error) {
			rounded, err := ToFloat(x)
			if err != nil || hasType[starlark.Int](x) {
				return x, err
			}
			return builtinInt(starlark.Float(f(rounded)), 10)
		})
	}
	return module
}

func checkFiniteResult(name string, x, result float64) (float64, error) {
	if isFinite := func(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }; isFinite(x) && !isFinite(result) {
		return 0, diag.New(ValueError, "%s of %s is not a finite number", name, FormatFloat(x))
	}
	return result, nil
}

// newLoggingModule has a single logger. Its initial level is INFO, so that training progress is logged by default.
func newLoggingModule() *Module {
	const info = 20
	threshold := info
	module := NewModule("logging", "Messages to standard error.")
	module.AddFunction("getLogger(name=None)", "The root logger, for any name.", func(Value) Value { return module }).
		AddFunction("setLevel(level)", "Discards messages below level.", func(level int) { threshold = level }).
		AddFunction("basicConfig(level=None, **ignored)", "Sets the level.", func(level *int, _ Keywords) {
			if level != nil {
				threshold = *level
			}
		})
	for name, level := range map[string]int{"debug": 10, "info": info, "warning": 30, "error": 40} {
		module.Set(strings.ToUpper(name), starlark.MakeInt(level)).AddFunction(name+"(message, *args)", "Logs message % args.",
			func(m *Machine, message Value, args starlark.Tuple) error {
				text, err := Str(message)
				if err == nil && len(args) > 0 {
					text, err = formatPercent(text, args)
				}
				if err != nil || level < threshold {
					return err
				}
				return m.Write(text+"\n", true)
			})
	}
	return module
}

// Log writes a line as logging.info does.
func (m *Machine) Log(line string) error {
	_, err := m.Call(m.modules["logging"].Get("info"), starlark.String(line))
	return err
}
