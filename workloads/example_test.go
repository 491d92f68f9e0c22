package workloads_test

import (
	"context"
	"fmt"
	"time"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
	"github.com/usbproof/usbproof/workloads"
)

// stuckBit answers each request with zeros, but for one bit. Package libusb opens a real device.
type stuckBit struct{ workloads.Device }

func (stuckBit) Descriptors() usb.Descriptors { return usb.Descriptors{} }

func (stuckBit) Control(_ context.Context, _ usb.Setup, data []byte) (int, error) {
	clear(data)
	data[5] = 0x10
	return len(data), nil
}

// unrecorded is the Observer of a workload that runs without a capture.
type unrecorded struct{}

func (unrecorded) Mark(trace.Mark) error     { return nil }
func (unrecorded) Progress(workloads.Totals) {}

func ExampleWorkload_Run() {
	requests := workloads.Requests{
		Settings: workloads.Settings{Count: 10, Timeout: time.Minute, Pattern: workloads.Zeros},
		In:       &usb.Setup{RequestType: 0xc0, Request: 0x5d},
		Size:     64,
	}
	_, err := requests.Source().Run(context.Background(), stuckBit{}, "control-in", unrecorded{})
	fmt.Println(err)
	// Output: vendor request 0x5d(value 0x0000, index 0x0000), transfer 1: data mismatch at offset 5: got 0x10, want 0x00
}
