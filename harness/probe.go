package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usbproof/usbproof/internal/quantity"
	"github.com/usbproof/usbproof/internal/yamldoc"
	"github.com/usbproof/usbproof/trace"
)

// Probe tries one thing that a run needs of this machine.
type Probe struct {
	Name string
	// Optional is set if a run can do without it, and then says so.
	Optional bool
	// Run says what it found. Its error has the remedy.
	Run func() (string, error)
}

// Probes lists those for the options' host and run folder, and for the devices of their bench.
// Without a bench, each attached device is probed, and is optional.
func Probes(ctx context.Context, options Options) ([]Probe, error) {
	var devices []*benchDevice
	if options.Bench != "" {
		text, err := yamldoc.ReadFile(options.Bench)
		if err == nil {
			devices, err = options.selectDevices(text)
		}
		if err != nil {
			return nil, err
		}
	}
	attached, err := Devices(ctx, options.Host)
	probes := []Probe{{Name: "devices", Run: func() (string, error) { return quantity.Count(len(attached), "device") + " attached", err }}}
	if own, ok := options.Host.(interface{ probes() []Probe }); ok {
		probes = append(probes, own.probes()...)
	}
	probes = append(probes, Probe{Name: "disk", Run: func() (string, error) { return probeDisk(options.Out) }})
	for _, d := range devices {
		a := &attempt{runner: &runner{Options: options}, device: d}
		probes = append(probes, Probe{Name: d.name, Run: func() (string, error) { return a.probe(ctx) }})
	}
	for _, d := range attached {
		if options.Bench == "" && d.InUse == "" {
			probes = append(probes, Probe{Name: "port " + string(d.Port), Optional: true, Run: func() (string, error) { return probeAccess(options.Host, d.Attached) }})
		}
	}
	return probes, nil
}

func probeAccess(host Host, device trace.Attached) (string, error) {
	if opener, ok := host.(interface{ canOpen(trace.Attached) error }); ok {
		if err := opener.canOpen(device); err != nil {
			return "", withDetail(err)
		}
	}
	return fmt.Sprintf("%s on port %s can be opened", device.ID, device.Port), nil
}

func withDetail(err error) error {
	p := problemOf(err)
	return errors.New(strings.TrimSpace(p.Message + "\n" + p.Detail))
}

func (a *attempt) probe(ctx context.Context) (string, error) {
	for _, c := range slices.Concat(a.device.flash, a.device.powerCycle, a.device.steps) {
		program := c.argv[0]
		if filepath.Base(program) != program {
			program, _ = filepath.Abs(yamldoc.Beside(a.Bench, program))
		}
		if _, err := exec.LookPath(program); err != nil {
			return "", fmt.Errorf("%s cannot start: %w", c.argv[0], err)
		}
	}
	all, match, err := a.lookInAnyMode(ctx)
	switch {
	case err != nil:
		return "", withDetail(err)
	case match == nil:
		return "", fmt.Errorf("no device matches %s\n%s", a.selector(), listing("Attached are:", all))
	case a.device.isBootloader(match.ID):
		return fmt.Sprintf("it is in its bootloader, on port %s", match.Port), nil
	case !a.needsLibusb():
		return fmt.Sprintf("%s is on port %s", match.ID, match.Port), nil
	}
	if err := a.refuseIfInUse(*match); err != nil {
		return "", err
	}
	return probeAccess(a.Host, *match)
}

func probeDisk(out string) (string, error) {
	// A capture takes about 100 bytes an event, which is 1.5 GB for an hour of high-speed bulk.
	const least = 200e6
	for _, err := os.Stat(out); err != nil && filepath.Dir(out) != out; _, err = os.Stat(out) {
		out = filepath.Dir(out)
	}
	trial, err := os.CreateTemp(out, ".usbproof-*.tmp")
	if err != nil {
		return "", fmt.Errorf("%w; choose another folder with --out", err)
	}
	free, err := freeSpace(out)
	if err = errors.Join(err, trial.Close(), os.Remove(trial.Name())); err == nil && free < least {
		err = fmt.Errorf("only %s is free for the run folder; make room, or choose another with --out", quantity.Bytes(free, quantity.Digits))
	}
	return quantity.Bytes(free, quantity.Digits) + " free for the run folder", err
}
