//go:build !linux

package guest

import (
	"errors"
	"io"

	"github.com/usbproof/usbproof/usb"
)

func attach(int, usb.Speed) (io.ReadWriteCloser, error) { return nil, errors.ErrUnsupported }
