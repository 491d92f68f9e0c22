package harness

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/usbproof/usbproof/internal/runfolder"
	"github.com/usbproof/usbproof/internal/worker"
	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
	"github.com/usbproof/usbproof/verdict"
)

const (
	// afterglow is how long the capture outlasts the worker, for a fault that shows late.
	afterglow = 100 * time.Millisecond
	// afterglowIfGone gives the hub time to report a device that has left.
	afterglowIfGone = time.Second
)

// problem is a failure of the rig, as an error.
type problem runfolder.Problem

func (p *problem) Error() string { return p.Message }

// attempt is one go at a device.
type attempt struct {
	*runner
	device *benchDevice
	number int
	// release and recorder are nil until the port is reserved and recorded.
	release  func()
	recorder Recorder
	phases   int
	// planned is set once a spec was selected, and accounted once one has run or the journal says why none has.
	planned, accounted bool
	// unpassed counts the results and problems that keep it from passing.
	unpassed int

	// filesMu guards files, to which the recorder adds.
	filesMu sync.Mutex
	files   []string
}

func (a *attempt) journal(e runfolder.Entry) {
	e.Device, e.Attempt = a.device.name, a.number
	a.append(e)
}

func (a *attempt) complain(err error) {
	if err != nil {
		p := problemOf(err)
		a.accounted, a.unpassed = true, a.unpassed+1
		a.journal(runfolder.Entry{Problem: p})
		a.progress.say(a.device.name, p.Message)
	}
}

func (a *attempt) journalResult(result *verdict.Result) {
	result.Device, result.Attempt = a.device.name, a.number
	if a.accounted = a.accounted || result.Outcome != verdict.Skipped; result.Outcome == verdict.Fail || result.Outcome == verdict.Inconclusive {
		a.unpassed++
	}
	a.journal(runfolder.Entry{Result: result})
}

// test runs the specs, and then the steps.
func (a *attempt) test(ctx context.Context, device trace.Attached) error {
	if a.planSteps(); a.needsLibusb() {
		if err := a.runSpecs(ctx, device); err != nil {
			return err
		}
	}
	// Without a narrowed selection the plan promises each suite, and the gate holds the run to that.
	switch err, selection := a.runSteps(ctx, device), a.selection(a.device); {
	case err != nil || a.accounted || !selection.Narrowed():
		return err
	case !a.planned:
		return fmt.Errorf("no spec is selected: %s matches none; --list shows them", selection)
	default:
		return fmt.Errorf("no spec ran: those that %s selects do not apply to the device, or lack a key in the bench file", selection)
	}
}

func (a *attempt) needsLibusb() bool {
	return a.Serve != nil || slices.ContainsFunc(a.device.suites, func(suite string) bool { return suite != worker.StepsSuite })
}

func (a *attempt) run(ctx context.Context) {
	found, err := a.acquire(ctx)
	if err == nil {
		a.journal(runfolder.Entry{Found: &found})
		a.progress.say(a.device.name, strings.TrimSuffix(fmt.Sprintf("%s on port %s, %s speed", found.ID, found.Port, found.Speed), ", unknown speed"))
		err = a.test(ctx, found)
		a.linger(ctx, found)
	} else if ctx.Err() != nil {
		err = interruption(ctx)
	}
	a.complain(err)
	if a.recorder != nil {
		if err := a.recorder.Close(); err != nil {
			a.complain(fmt.Errorf("end the capture: %w", err))
		}
	}
	if a.release != nil {
		a.release()
	}
	a.journal(runfolder.Entry{End: true})
}

// acquire finds the device, and returns with its port reserved and recorded.
func (a *attempt) acquire(ctx context.Context) (trace.Attached, error) {
	var recorded trace.Attached
	if a.device.hasBus() {
		var err error
		if recorded, err = a.watchPort(ctx); err != nil {
			return recorded, err
		}
	}
	found, err := a.device.await(ctx, a.Host, a.device.wait)
	if err == nil && a.release == nil {
		a.release, err = a.Host.Reserve(found.Port)
	}
	if err == nil && a.needsLibusb() {
		err = a.mayTakeOver(found)
	}
	switch {
	case err != nil:
		return found, err
	case a.recorder == nil:
		return found, a.record(found)
	case !reflect.DeepEqual(found, recorded):
		return found, a.recorder.Mark(trace.Mark{Kind: trace.MarkDevice, Device: &found})
	}
	return found, nil
}

// watchPort starts the capture before the device is there, so that it holds the
// enumeration. It returns what the capture was told of the port.
func (a *attempt) watchPort(ctx context.Context) (trace.Attached, error) {
	place, err := a.Host.Locate(a.device.port)
	if err != nil {
		if all, _, listErr := a.device.look(ctx, a.Host); listErr == nil {
			err = &problem{Message: err.Error(), Detail: listing("Attached are:", all)}
		}
		return trace.Attached{}, err
	}
	if a.release, err = a.Host.Reserve(place.Port); err != nil {
		return trace.Attached{}, err
	}
	all, match, err := a.device.look(ctx, a.Host)
	switch {
	case err != nil:
		return trace.Attached{}, err
	case match != nil:
		if err := a.mayTakeOver(*match); err != nil && a.needsLibusb() {
			return *match, err
		}
		return *match, a.record(*match)
	case slices.ContainsFunc(all, func(d trace.Attached) bool { return d.Port == place.Port }):
		// The traffic of some other device, perhaps a keyboard, is not ours to keep.
		return trace.Attached{}, nil
	}
	empty := trace.Attached{Place: place}
	return empty, a.record(empty)
}

func (a *attempt) mayTakeOver(device trace.Attached) error {
	if err := a.Host.InUse(device); err != nil {
		return fmt.Errorf("%s on port %s is not taken over: %w", device.ID, device.Port, err)
	}
	// Where libusb cannot put a driver aside, the device must have the right one once the host has settled on it.
	if host, ok := a.Host.(interface{ canOpen(trace.Attached) error }); ok && device.Configuration != 0 {
		return host.canOpen(device)
	}
	return nil
}

func (a *attempt) linger(ctx context.Context, device trace.Attached) {
	time.Sleep(afterglow)
	all, err := a.Host.Attached(ctx, func(usb.ID, usb.Port) bool { return false })
	stayed := func(d trace.Attached) bool { return d.Port == device.Port && d.Address == device.Address }
	if err == nil && !slices.ContainsFunc(all, stayed) {
		pause(ctx, afterglowIfGone-afterglow)
	}
}

func interruption(ctx context.Context) error {
	if cause := context.Cause(ctx); cause != ctx.Err() { //nolint:errorlint // A cause may wrap the plain error.
		return fmt.Errorf("the run was interrupted: %w", cause)
	}
	return errors.New("the run was interrupted")
}
