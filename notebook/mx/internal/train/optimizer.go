package train

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// OptimizerKind describes one class of mx.optimizer.
type OptimizerKind struct {
	Name, Doc string
	// Rate is the default learning rate. Options holds the defaults of the options specific to this kind.
	Rate    float64
	Options graph.Attrs
	// Positional lists the options that MXNet's constructor takes by position, in order.
	Positional []string

	op string
	// algorithm is one of plan.Optimizers, and determines the number of state arrays.
	algorithm string
	// sparseStates means that op requires row_sparse states for a row_sparse weight.
	sparseStates bool
}

// OptimizerKinds lists the optimizers.
func OptimizerKinds() []OptimizerKind {
	return []OptimizerKind{
		{
			"SGD", "Gradient descent, with momentum if that is not 0.", 0.01, graph.Attrs{"momentum": "0", "lazy_update": "True"},
			[]string{"momentum", "lazy_update"}, "sgd_mom_update", "momentum", false,
		},
		{
			"NAG", "Gradient descent with Nesterov's momentum.", 0.01, graph.Attrs{"momentum": "0"},
			[]string{"momentum"}, "nag_mom_update", "nag", false,
		},
		{
			"Adam", "Scales each step by running moments of the gradient.", 0.001,
			graph.Attrs{"beta1": "0.9", "beta2": "0.999", "epsilon": "1e-8", "lazy_update": "True"},
			[]string{"learning_rate", "beta1", "beta2", "epsilon", "lazy_update"}, "adam_update", "adam", false,
		},
		{
			"AdaGrad", "Scales each step by the sum of the squared gradients so far.", 0.01, graph.Attrs{"eps": "1e-7"},
			[]string{"eps"}, "_sparse_adagrad_update", "adagrad", true,
		},
		{
			"RMSProp", "Scales each step by a running mean of the squared gradient.", 0.001,
			graph.Attrs{"gamma1": "0.9", "gamma2": "0.9", "epsilon": "1e-8", "centered": "False", "clip_weights": "0"},
			[]string{"learning_rate", "gamma1", "gamma2", "epsilon", "centered", "clip_weights"}, "rmsprop_update", "rmsprop", false,
		},
		{
			"Ftrl", "FTRL-Proximal, which makes many weights exactly zero.", 0.1, graph.Attrs{"lamda1": "0.01", "beta": "1"},
			[]string{"lamda1", "learning_rate", "beta"}, "ftrl_update", "ftrl", true,
		},
	}
}

// CommonOptions lists the options that every optimizer accepts.
func CommonOptions() []string {
	return []string{
		"learning_rate", "wd", "rescale_grad", "clip_gradient", "lr_scheduler", "multi_precision", "begin_num_update",
		"param_idx2name", "sym",
	}
}

// Optimizer updates weights from their gradients. If its operator supports lazy updates, a row_sparse gradient changes only
// the stored rows.
type Optimizer struct {
	OptimizerKind
	Multipliers
	Rate, WeightDecay, RescaleGrad float64
	// ClipGradient limits the gradient's magnitude if it is positive.
	ClipGradient float64
	// MultiPrecision requests float32 master copies of float16 weights. That is not implemented, so Update rejects such
	// weights.
	MultiPrecision bool
	// Schedule, if set, returns the learning rate for an update count.
	Schedule func(updates int) (float64, error)
	// InitialUpdateCount is begin_num_update: the update count at which resumed training starts.
	InitialUpdateCount int

	attrs          graph.Attrs
	updateCounts   map[ParameterKey]int
	maxUpdateCount int
}

// NewOptimizer returns an optimizer of the named kind. Options override the kind's defaults.
func NewOptimizer(name string, options graph.Attrs) (*Optimizer, error) {
	var names []string
	for _, kind := range OptimizerKinds() {
		if names = append(names, strings.ToLower(kind.Name)); strings.EqualFold(kind.Name, name) {
			return kind.newOptimizer(options)
		}
	}
	return nil, diag.New("bad-optimizer", "unknown optimizer %q", name).Suggest(name, names)
}

func (r OptimizerKind) newOptimizer(options graph.Attrs) (*Optimizer, error) {
	attrs := maps.Clone(r.Options)
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if _, known := attrs[name]; !known {
			return nil, diag.New("bad-optimizer", "%s has no option %s", r.Name, name).
				Suggest(name, append(slices.Sorted(maps.Keys(attrs)), CommonOptions()...))
		} else if options[name] != "None" {
			attrs[name] = options[name]
		}
	}
	isZero := func(name string) bool {
		x, err := strconv.ParseFloat(attrs[name], 64)
		return err == nil && x == 0
	}
	if eps, ok := attrs["eps"]; ok {
		attrs = graph.Attrs{"epsilon": eps}
	}
	if isZero("momentum") {
		delete(attrs, "momentum")
		r.op, r.algorithm = "sgd_update", "sgd"
	}
	if isZero("clip_weights") {
		delete(attrs, "clip_weights")
	}
	if centered, err := strconv.ParseBool(cmp.Or(attrs["centered"], "False")); centered || err != nil {
		return nil, diag.New("bad-optimizer", "RMSProp supports only centered=False, got %s", attrs["centered"])
	}
	delete(attrs, "centered")
	delete(attrs, "gamma2") // only the centered variant reads it
	return &Optimizer{OptimizerKind: r, Rate: r.Rate, RescaleGrad: 1, ClipGradient: -1, attrs: attrs,
		updateCounts: map[ParameterKey]int{}}, nil
}

// ResolveScheduleBase returns the base rate that MXNet's constructor assigns to a scheduler, given its learning_rate
// argument. It is nil if the scheduler keeps its own.
func (r OptimizerKind) ResolveScheduleBase(rate *float64) *float64 {
	switch r.Name {
	case "Adam", "RMSProp":
		return cmp.Or(rate, &r.Rate)
	case "Ftrl":
		return nil
	}
	return rate
}

// CurrentRate returns the learning rate for the current update count.
func (o *Optimizer) CurrentRate() (float64, error) {
	if o.Schedule == nil {
		return o.Rate, nil
	}
	return o.Schedule(o.InitialUpdateCount + o.maxUpdateCount)
}

// SetRate changes the learning rate of an optimizer that has no schedule.
func (o *Optimizer) SetRate(rate float64) error {
	if o.Schedule != nil {
		return diag.New("bad-optimizer", "the learning rate cannot be set, because lr_scheduler determines it")
	}
	o.Rate = rate
	return nil
}

// NewStates allocates the optimizer state arrays of one weight.
func (o *Optimizer) NewStates(runtime *executor.Runtime, weight *ndarray.Array) (states []*ndarray.Array, err error) {
	spec := weight.Spec()
	if !o.sparseStates {
		spec.Storage = ndarray.Dense
	}
	stateCount, _ := plan.LookupOptimizerStateCount(o.algorithm)
	states = make([]*ndarray.Array, stateCount)
	for i := 0; i < len(states) && err == nil; i++ {
		states[i], err = runtime.NewArray(spec, weight.Device())
	}
	return states, err
}

// Update starts an asynchronous in-place update of weight.
func (o *Optimizer) Update(runtime *executor.Runtime, key ParameterKey, weight, grad *ndarray.Array,
	states []*ndarray.Array, location diag.Location,
) error {
	if o.MultiPrecision && weight.DType() == ndarray.Float16 {
		return diag.New("bad-optimizer", "multi_precision is not available, and the weight %v is float16", o.resolveName(key)).
			WithHint("keep the weights in float32, and cast them in the graph")
	}
	o.updateCounts[key]++
	o.maxUpdateCount = max(o.maxUpdateCount, o.updateCounts[key])
	rate, err := o.CurrentRate()
	if err != nil {
		return err
	}
	if o.Name == "Adam" {
		biasCorrection := func(beta string) float64 {
			decayRate, _ := strconv.ParseFloat(o.attrs[beta], 64) // the operator reports an invalid value
			return 1 - math.Pow(decayRate, float64(o.InitialUpdateCount+o.updateCounts[key]))
		}
		rate *= math.Sqrt(biasCorrection("beta2")) / biasCorrection("beta1")
	}
	clip := o.ClipGradient
	// In MXNet, clip_gradient=0 disables clipping, except in AdaGrad's dense update.
	if clip == 0 && (o.Name != "AdaGrad" || grad.Storage() == ndarray.RowSparse) {
		clip = -1
	}
	attrs := maps.Clone(o.attrs)
	for name, x := range map[string]float64{
		"lr": rate * o.findRateMultiplier(key), "wd": o.WeightDecay * o.findDecayMultiplier(key),
		"rescale_grad": o.RescaleGrad, "clip_gradient": clip,
	} {
		attrs[name] = strconv.FormatFloat(x, 'g', -1, 64)
	}
	op, err := runtime.Registry().Find(o.op)
	if err == nil {
		_, err = runtime.Invoke(executor.Invocation{
			Op: op, Attrs: attrs, In: append([]*ndarray.Array{weight, grad}, states...), Out: []*ndarray.Array{weight}, Location: location,
		})
	}
	return err
}
