//go:build cgo

package libusb

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/usbproof/usbproof/workloads"
)

func (d *device) SuspendAndResume(ctx context.Context) error {
	return d.exclusively(ctx, func() error {
		if err := d.releaseAll(); err != nil {
			return err
		}
		if runtime.GOOS != "linux" {
			return fmt.Errorf("on %s, libusb cannot have a device suspended: %w", runtime.GOOS, errors.ErrUnsupported)
		}
		power := powerOf(d.attached.Port)
		restore, err := power.save()
		if err != nil {
			return err
		}
		// An open handle keeps the device awake, and so may any driver.
		if err := d.detachDrivers(); err != nil {
			return err
		}
		if err := d.disconnect(); err != nil {
			return err
		}
		err = power.cycle(ctx)
		// The settings that come back may allow a suspend, so the device is opened first.
		reopening := d.connect()
		restoring := restore()
		if errors.Is(reopening, errNotListed) {
			return workloads.ErrGone
		}
		return errors.Join(err, reopening, restoring)
	})
}
