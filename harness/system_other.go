//go:build !linux && !windows

package harness

import (
	"context"
	"errors"
	"io"
	"runtime"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
)

var errUnsupported = errors.New("running on real devices is not supported on this OS (" + runtime.GOOS + "); it needs Linux or Windows")

type unsupported struct{}

func system() Host { return unsupported{} }

func (unsupported) Simulated() bool { return false }

func (unsupported) Attached(context.Context, func(usb.ID, usb.Port) bool) ([]trace.Attached, error) {
	return nil, errUnsupported
}

func (unsupported) Locate(usb.Port) (trace.Place, error) { return trace.Place{}, errUnsupported }

func (unsupported) Locks() string { return "" }

func (unsupported) InUse(trace.Attached) error { return errUnsupported }

func (unsupported) Record(trace.Attached, Capture) (Recorder, error) { return nil, errUnsupported }

func (unsupported) CaptureExtension() string { return "" }

func (unsupported) Link(trace.Attached) (io.ReadWriteCloser, error) { return nil, errUnsupported }

func freeSpace(string) (float64, error) { return 0, errUnsupported }
