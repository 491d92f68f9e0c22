//go:build cgo

package libusb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/usbproof/usbproof/usb"
)

const (
	controlFile = "control"
	delayFile   = "autosuspend_delay_ms"
	statusFile  = "runtime_status"
	statusPoll  = 5 * time.Millisecond
	// asleep is well past the 10 ms in which a device has to enter suspend (USB 2.0 section 7.1.7.6).
	asleep = 100 * time.Millisecond
)

// power is the sysfs folder of a device's runtime power management.
type power string

func powerOf(port usb.Port) power {
	return power(filepath.Join("/sys/bus/usb/devices", string(port), "power"))
}

func (p power) read(name string) (string, error) {
	text, err := os.ReadFile(filepath.Join(string(p), name))
	return strings.TrimSpace(string(text)), err
}

func (p power) write(name, value string) error {
	file, err := os.OpenFile(filepath.Join(string(p), name), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

// save returns what puts the settings back, once it has seen that they can be written.
func (p power) save() (restore func() error, err error) {
	control, controlErr := p.read(controlFile)
	delay, delayErr := p.read(delayFile)
	restore = func() error {
		if err := p.write(delayFile, delay); err != nil {
			return err
		}
		return p.write(controlFile, control)
	}
	if err = errors.Join(controlErr, delayErr); err == nil {
		err = restore()
	}
	if err != nil {
		return nil, fmt.Errorf("the power settings cannot be changed, which takes root: %w", err)
	}
	return restore, nil
}

// cycle lets the device suspend, and wakes it whatever happened.
func (p power) cycle(ctx context.Context) error {
	err := errors.Join(p.write(delayFile, "0"), p.write(controlFile, "auto"))
	if err == nil {
		err = p.awaitSuspend(ctx)
	}
	if err == nil {
		time.Sleep(asleep)
	}
	return errors.Join(err, p.write(controlFile, "on"))
}

func (p power) awaitSuspend(ctx context.Context) error {
	for {
		status, err := p.read(statusFile)
		if err != nil || status == "suspended" {
			return err
		}
		select {
		case <-time.After(statusPoll):
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return ctx.Err()
			}
			return fmt.Errorf("the host did not suspend the device, which is still %q; does another program have it open?", status)
		}
	}
}
