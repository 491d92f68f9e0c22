package libusb_test

import (
	"context"
	"fmt"
	"time"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
	"github.com/usbproof/usbproof/workloads/libusb"
)

// This one needs a device with these ids on port 1-2.
func ExampleOpen() {
	device, err := libusb.Open(trace.Attached{Place: trace.Place{Bus: 1, Port: "1-2"}, ID: usb.ID{Vendor: 0x1209, Product: 0x0001}})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer device.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	descriptor := make([]byte, 18)
	n, err := device.Control(ctx, usb.ReadDescriptor(usb.DescriptorDevice, 0, len(descriptor)), descriptor)
	fmt.Printf("% x %v\n", descriptor[:n], err)
}
