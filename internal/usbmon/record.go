package usbmon

import "github.com/usbproof/usbproof/trace"

// Record starts a capture of one port from the kernel's monitor of its bus, and
// returns once it is live. The device's address is zero if the port is empty.
// A negative payloadBytes keeps whole payloads.
func Record(device trace.Attached, file string, payloadBytes int) (*Recorder, error) {
	source, err := openMonitor(device.Bus, payloadBytes)
	if err != nil {
		return nil, err
	}
	return NewRecorder(source, Recording{Device: device, File: file, PayloadBytes: payloadBytes})
}
