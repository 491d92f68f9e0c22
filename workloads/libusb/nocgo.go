//go:build !cgo

package libusb

import (
	"errors"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/workloads"
)

var errNoLibusb = errors.New("this usbproof was built without libusb, so it cannot open devices; build it with CGO_ENABLED=1")

func open(trace.Attached) (workloads.Device, error) { return nil, errNoLibusb }

func version() (string, error) { return "", errNoLibusb }

func restore(attached trace.Attached) error {
	_, err := open(attached)
	return err
}
