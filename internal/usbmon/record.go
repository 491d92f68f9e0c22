package usbmon

import "github.com/usbproof/usbproof/trace"

// Probe says why a bus cannot be recorded, or returns nil.
func Probe(bus uint16) error {
	source, err := openMonitor(bus, 0)
	if err != nil {
		return err
	}
	return source.Close()
}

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
