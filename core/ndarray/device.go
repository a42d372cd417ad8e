package ndarray

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
)

// DeviceKind is a kind of memory. All but GPU are host memory.
type DeviceKind uint8

// The kinds of device.
const (
	CPU DeviceKind = iota
	CPUPinned
	CPUShared
	GPU
)

var deviceNames = []string{"cpu", "cpu_pinned", "cpu_shared", "gpu"}

func (k DeviceKind) String() string { return deviceNames[k] }

// Device identifies the device of an array or an executor. The zero value is cpu(0).
type Device struct {
	Kind DeviceKind
	ID   int
}

// ParseDevice parses "gpu" or "gpu(1)".
func ParseDevice(text string) (Device, error) {
	name, number, numbered := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	kind, err := parseName[DeviceKind]("device", name, append([]string{""}, deviceNames...))
	if err != nil {
		return Device{}, err
	}
	device := Device{Kind: kind - 1}
	if numbered {
		if device.ID, err = strconv.Atoi(number); err != nil || device.ID < 0 {
			return Device{}, diag.New("bad-name", "%q is not a device number", number)
		}
	}
	return device, nil
}

func (d Device) String() string { return fmt.Sprintf("%v(%d)", d.Kind, d.ID) }

// MarshalText returns MXNet's notation for the device.
func (d Device) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// CheckHost returns an error for a device on which glassnet cannot allocate or compute.
func (d Device) CheckHost() error {
	if d.Kind == GPU {
		return diag.New("no-gpu", "glassnet can plan for %v but cannot run on it", d).WithHint("use a cpu device to run")
	}
	return nil
}
