// Package train implements the algorithms of MXNet's Module API: initializers, optimizers, metrics, iterators and the
// training loop. It does not depend on the Python interpreter.
package train

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Initializer sets the initial values of parameters. Its JSON tags are MXNet's option names.
type Initializer struct {
	Kind       string  `json:"-"`
	Scale      float64 `json:"scale"`
	Sigma      float64 `json:"sigma"`
	Value      float64 `json:"value"`
	Magnitude  float64 `json:"magnitude"`
	Slope      float64 `json:"slope"`
	ForgetBias float64 `json:"forget_bias"`
	RandomType string  `json:"rnd_type"`
	FactorType string  `json:"factor_type"`
}

// InitializerKind is one class of mx.init. Options lists its parameters in MXNet's positional order.
type InitializerKind struct {
	Name, Doc string
	Options   []string
}

// InitializerKinds lists the initializers.
func InitializerKinds() []InitializerKind {
	return []InitializerKind{
		{"Uniform", "Uniform within ±scale, 0.07 by default.", []string{"scale"}},
		{"Normal", "Normal with standard deviation sigma, 0.01 by default.", []string{"sigma"}},
		{"Xavier", "Scaled by a layer's fan-in and fan-out.", []string{"rnd_type", "factor_type", "magnitude"}},
		{"MSRAPrelu", "Normal, scaled for rectifiers.", []string{"factor_type", "slope"}},
		{"Constant", "One value.", []string{"value"}},
		{"Zero", "Zeros.", nil},
		{"One", "Ones.", nil},
		{"LSTMBias", "Zeros, except for the forget gate.", []string{"forget_bias"}},
		{"Bilinear", "The bilinear interpolation kernel, for upsampling.", nil},
	}
}

// ParseInitializer parses a name such as "xavier", or MXNet's JSON form: ["xavier", {"magnitude": 2}].
func ParseInitializer(text string) (*Initializer, error) {
	in := &Initializer{
		Kind: text, Scale: 0.07, Sigma: 0.01, Magnitude: 3, Slope: 0.25, ForgetBias: 1, RandomType: "uniform", FactorType: "avg",
	}
	var options map[string]any
	if strings.HasPrefix(text, "[") {
		data := []byte(text)
		if err := cmp.Or(json.Unmarshal(data, &[]any{&in.Kind, &options}), json.Unmarshal(data, &[]any{nil, in})); err != nil {
			return nil, diag.New("bad-initializer", "cannot parse the initializer %.200s: %w", text, err)
		}
	}
	if in.Kind = strings.ToLower(in.Kind); in.Kind == "zeros" || in.Kind == "ones" {
		in.Kind = strings.TrimSuffix(in.Kind, "s")
	}
	if err := checkInitializerOptions(in.Kind, slices.Sorted(maps.Keys(options))); err != nil {
		return nil, err
	}
	switch {
	case in.RandomType != "uniform" && in.RandomType != "gaussian":
		return nil, diag.New("bad-initializer", "rnd_type must be uniform or gaussian, got %q", in.RandomType)
	case !slices.Contains([]string{"avg", "in", "out"}, in.FactorType):
		return nil, diag.New("bad-initializer", "factor_type must be avg, in or out, got %q", in.FactorType)
	case in.Kind == "msraprelu":
		in.RandomType, in.Magnitude = "gaussian", 2/(1+in.Slope*in.Slope)
	case in.Kind == "one":
		in.Value = 1
	}
	return in, nil
}

func checkInitializerOptions(name string, options []string) error {
	var names []string
	for _, kind := range InitializerKinds() {
		if names = append(names, strings.ToLower(kind.Name)); !strings.EqualFold(kind.Name, name) {
			continue
		}
		for _, option := range options {
			if !slices.Contains(kind.Options, option) {
				return diag.New("bad-initializer", "the initializer %s has no option %s", kind.Name, option).Suggest(option, kind.Options)
			}
		}
		return nil
	}
	return diag.New("bad-initializer", "unknown initializer %q", name).Suggest(name, names)
}

// Fill initializes array, on which no operator may be pending. Override is the variable's entry in Graph.Initializers, or
// "". Without it, the suffix of name applies: a bias, beta, mean or minimum is set to 0, and a gamma, variance or maximum
// to 1.
func (in *Initializer) Fill(random *rand.Rand, name, override string, array *ndarray.Array) (err error) {
	switch {
	case override != "":
		if in, err = ParseInitializer(override); err != nil {
			return err
		}
	case hasAnySuffix(name, "bias", "beta", "_mean", "moving_inv_var", "moving_avg", "min"):
		in = &Initializer{Kind: "constant"}
	case hasAnySuffix(name, "gamma", "moving_var", "running_var", "max"):
		in = &Initializer{Kind: "constant", Value: 1}
	}
	sample, err := in.newSampler(random, array.Shape())
	if err != nil {
		return diag.New("bad-initializer", "%s: %w", name, err).WithHint("pass init= to this variable's mx.sym.Variable")
	}
	if array.Storage() == ndarray.CSR {
		return diag.New("bad-initializer", "%s is csr, and only dense and row_sparse parameters can be initialized", name)
	} else if array.Storage() == ndarray.RowSparse {
		array.SetStoredCount(array.Shape()[0])
		for i := range array.Indices() {
			array.Indices()[i] = int64(i)
		}
	}
	array.StoredValues().Generate(sample)
	array.BumpVersion()
	return nil
}

func (in *Initializer) newSampler(random *rand.Rand, shape ndarray.Shape) (func(i int) float64, error) {
	isGaussian, scale := in.Kind == "normal", in.Scale
	switch in.Kind {
	case "zero", "one", "constant":
		return func(int) float64 { return in.Value }, nil
	case "lstmbias":
		return func(i int) float64 {
			if 4*i/shape.Size() == 1 {
				return in.ForgetBias
			}
			return 0
		}, nil
	case "bilinear":
		if len(shape) != 4 {
			return nil, diag.New("bad-initializer", "bilinear needs a weight of rank 4, but the shape is %v", shape)
		}
		return newBilinearSampler(shape[2], shape[3]), nil
	case "normal":
		scale = in.Sigma
	case "xavier", "msraprelu":
		if len(shape) < 2 {
			return nil, diag.New("bad-initializer", "%s needs at least two axes, but the shape is %v", in.Kind, shape)
		}
		fanIn, fanOut := float64(shape[1:].Size()), float64(shape[0]*shape[2:].Size())
		factor := map[string]float64{"avg": (fanIn + fanOut) / 2, "in": fanIn, "out": fanOut}[in.FactorType]
		isGaussian, scale = in.RandomType == "gaussian", math.Sqrt(in.Magnitude/factor)
	}
	if isGaussian {
		return func(int) float64 { return scale * random.NormFloat64() }, nil
	}
	return func(int) float64 { return scale * (2*random.Float64() - 1) }, nil
}

// newBilinearSampler repeats one kernel over all channels. As in MXNet, width determines the scale of both axes.
func newBilinearSampler(height, width int) func(i int) float64 {
	scale := (width + 1) / 2
	center := float64(2*scale-1-scale%2) / float64(2*scale)
	tap := func(position int) float64 { return 1 - math.Abs(float64(position)/float64(scale)-center) }
	return func(i int) float64 { return tap(i%width) * tap(i/width%height) }
}

func hasAnySuffix(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}
