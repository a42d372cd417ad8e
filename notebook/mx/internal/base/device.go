package base

import (
	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/python"
)

// Device is MXNet's Context. The zero value selects the default device.
type Device struct {
	python.Object
	ndarray.Device
	env *Env // nil for the zero value
}

var deviceClass = python.NewClass("Context", "The device of an array. Create one with mx.cpu().").
	AddProperty("device_type", "The device type.", func(d Device) string { return d.Kind.String() }).
	AddProperty("device_id", "The device index.", func(d Device) int { return d.ID })

// NewDevice returns the Python value for d.
func (env *Env) NewDevice(d ndarray.Device) Device {
	return Device{python.Object{Class: deviceClass}, d, env}
}

func (d Device) String() string { return d.Device.String() }

// Enter makes d the default device within a with statement.
func (d Device) Enter() func() {
	return NewOverride(&d.env.defaultDevice, func(ndarray.Device) ndarray.Device { return d.Device }).Enter()
}

// Unpack implements python.Unpacker.
func (d *Device) Unpack(m *python.Machine, v python.Value) error {
	if items, isSequence := python.AsSequence(v); isSequence && len(items) == 1 {
		return m.Convert(items[0], d)
	}
	return python.NewTypeMismatch("one context, such as mx.cpu()", v).WithHint("mx.cpu() alone uses every core")
}

// ResolveDevice returns the device of d, or the current default if d is the zero value.
func (env *Env) ResolveDevice(d Device) ndarray.Device {
	if d.env == nil {
		return env.defaultDevice
	}
	return d.Device
}

// DefineDevices adds context and the device constructors to the module mx.
func (env *Env) DefineDevices(mx *python.Module) {
	contexts := python.NewModule("mx.context", "Devices.")
	for _, module := range []*python.Module{mx, contexts} {
		for _, kind := range []ndarray.DeviceKind{ndarray.CPU, ndarray.CPUPinned, ndarray.CPUShared, ndarray.GPU} {
			module.AddFunction(kind.String()+"(device_id=0)",
				"A device. All but gpu are host memory; a gpu can be planned for, but not run on.",
				func(id int) Device { return env.NewDevice(ndarray.Device{Kind: kind, ID: id}) })
		}
		module.AddFunction("current_context()", "The default device.", func() Device { return env.NewDevice(env.defaultDevice) }).
			AddFunction("num_gpus()", "Always 0.", func() int { return 0 }).
			AddFunction("Context(device_type, device_id=0)", "A device, by type and index.",
				func(kind python.Value, id int) (python.Value, error) {
					name, isName := starlark.AsString(kind)
					if !isName {
						var device Device
						err := env.Machine.Convert(kind, &device)
						return device, err
					}
					parsed, err := ndarray.ParseDevice(name)
					parsed.ID = id
					return env.NewDevice(parsed), err
				})
	}
	mx.Set("context", contexts)
}
