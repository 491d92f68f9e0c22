package guest

import (
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/usbproof/usbproof/usb"
)

// attach hands one end of a socket pair to a port of vhci-hcd, and returns the other.
func attach(port int, speed usb.Speed) (io.ReadWriteCloser, error) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(ends[1])
	// The device id means nothing here. The kernel numbers low, full and high speed as package usb does.
	const deviceID = 0x10002
	request := fmt.Appendf(nil, "%d %d %d %d", port-1, ends[1], deviceID, speed)
	if err = os.WriteFile("/sys/devices/platform/vhci_hcd.0/attach", request, 0); err == nil {
		err = syscall.SetNonblock(ends[0], true) // Only so can Close interrupt a read.
	}
	if err != nil {
		syscall.Close(ends[0])
		return nil, err
	}
	return os.NewFile(uintptr(ends[0]), "vhci"), nil
}
