package workloads

import (
	"time"

	"github.com/usbproof/usbproof/usb"
)

// Plan says what traffic a device takes. It is the workloads key of a bench
// file, with the defaults filled in. A transfer type that it lacks is nil.
type Plan struct {
	Control                      Requests
	Bulk, Interrupt, Isochronous *Endpoints
}

// Settings are common to all transfer types.
type Settings struct {
	// A workload ends after Duration, or if that is zero after Count transfers.
	Count    int
	Duration time.Duration
	// Timeout bounds each call to the device.
	Timeout time.Duration
	Pattern Pattern
	// Setup is sent before each workload, and Teardown after it, however it ended.
	Setup, Teardown []Request
	// Configuration, if zero, and Alternate, if nil, are the first that have the endpoints.
	Configuration uint8
	Alternate     *uint8
}

// Request is a control request with its OUT data.
type Request struct {
	usb.Setup
	Data []byte
}

// Requests describes control traffic. The workloads set each request's length.
type Requests struct {
	Settings
	In, Out  *usb.Setup
	Loopback *RequestLoop
	// Size is the length of the longest data stage.
	Size int
}

// RequestLoop is a request that stores data, and one that reads it back.
type RequestLoop struct {
	Out, In usb.Setup
}

// Endpoints describes bulk, interrupt or isochronous traffic. An endpoint that is not used is zero.
type Endpoints struct {
	Settings
	Type     usb.TransferType
	In, Out  usb.Endpoint
	Loopback *EndpointLoop
	// Halt allows halting In on purpose.
	Halt bool
	// A transfer has Size bytes, or if that is zero, Packets full packets.
	Size, Packets int
	// Depth is the number of transfers in flight on an endpoint.
	Depth int
}

// EndpointLoop is a pair of endpoints of which one echoes the other.
type EndpointLoop struct {
	Out, In usb.Endpoint
	// Configuration, if not zero, replaces that of the Settings.
	Configuration uint8
}
