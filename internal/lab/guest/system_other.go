//go:build !linux

package guest

import (
	"errors"
	"io"
	"os/exec"

	"github.com/usbproof/usbproof/usb"
)

func isolate(*exec.Cmd) {}

func attach(int, usb.Speed) (io.ReadWriteCloser, error) { return nil, errors.ErrUnsupported }
