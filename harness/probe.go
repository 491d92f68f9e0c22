package harness

import (
	"context"

	"github.com/usbproof/usbproof/internal/quantity"
	"github.com/usbproof/usbproof/usb"
)

// Probe tries one thing that a run needs of this machine.
type Probe struct {
	Name string
	// Optional is set if a run can do without it, and then says so.
	Optional bool
	// Run says what it found. Its error has the remedy.
	Run func() (string, error)
}

// Probes lists those for this machine's USB stack.
func Probes(ctx context.Context) []Probe {
	host := System()
	probes := []Probe{{Name: "devices", Run: func() (string, error) {
		all, err := host.Attached(ctx, func(usb.ID, usb.Port) bool { return false })
		return quantity.Count(len(all), "device") + " attached", err
	}}}
	if own, ok := host.(interface{ probes() []Probe }); ok {
		probes = append(probes, own.probes()...)
	}
	return probes
}
