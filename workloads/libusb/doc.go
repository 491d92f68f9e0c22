// Package libusb opens real devices for package workloads, through gousb.
//
// It needs cgo. Without it the package still builds, and Open says what is missing.
package libusb

import (
	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/workloads"
)

// Open opens the device at a bus and address, or without an address at a port, once it has confirmed its ids.
// It detaches no kernel driver before an interface is claimed. It raises GOMAXPROCS to 4 if that is less.
func Open(attached trace.Attached) (workloads.Device, error) { return open(attached) }

// Restore selects the configuration that the device had, and has the kernel bind a driver to each interface that it has one for.
// It is for a device whose program ended without closing it.
func Restore(attached trace.Attached) error { return restore(attached) }

// Version says which libusb the program has, or that it has none.
func Version() (string, error) { return version() }
