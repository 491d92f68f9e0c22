package device

import (
	"bytes"
	"time"

	"github.com/usbproof/usbproof/internal/usbmon"
	"github.com/usbproof/usbproof/usb"
)

// The vendor requests. Write and read back are those of Linux's Gadget Zero.
const (
	requestStream   = 0x01
	requestWrite    = 0x5b
	requestReadBack = 0x5c
	requestSource   = 0x5d
	requestSink     = 0x5e
)

func isVendor(s usb.Setup, direction usb.Direction, request uint8) bool {
	return s.Kind() == usb.VendorRequest && s.Direction() == direction && s.Request == request
}

func (d *Device) startControl(t *Transfer) time.Duration {
	if d.fault == EnumTimeout && t.Setup.Reads(usb.DescriptorDevice) {
		return never
	}
	if !isVendor(t.Setup, usb.In, requestSource) {
		return 0
	}
	switch d.patternReads++; {
	case d.strikes(SlowControl, d.patternReads):
		return slowControlDelay
	case d.strikes(ControlTimeout, d.patternReads):
		return never
	case d.strikes(MissingZLP, d.patternReads):
		t.Data = mod63(t.Length/2/controlPacketSize*controlPacketSize, controlPacketSize)
		return never
	}
	return 0
}

func (d *Device) finishControl(t *Transfer) int32 {
	var reply []byte
	var ok bool
	if t.Setup.Kind() == usb.StandardRequest {
		reply, ok = d.standardRequest(t.Setup)
	} else {
		reply, ok = d.vendorRequest(t.Setup, t.Data)
	}
	readsDevice := t.Setup.Reads(usb.DescriptorDevice)
	if !ok || readsDevice && d.fault == EnumStall {
		return usbmon.CodeStall
	}
	if readsDevice && d.fault == EP0Babble {
		// The host's first read takes any packet size, and yields the 8 bytes that declare it.
		if t.Length == usb.DeviceDescriptorSize {
			return usbmon.CodeOverflow
		}
		reply = reply[:8]
	}
	if t.Endpoint.Direction() == usb.In {
		t.Data = reply[:min(len(reply), t.Length)]
	}
	return 0
}

func (d *Device) vendorRequest(s usb.Setup, data []byte) (reply []byte, ok bool) {
	switch {
	case isVendor(s, usb.Out, requestStream) && s.Value <= 1:
		d.streaming = s.Value == 1
	case isVendor(s, usb.Out, requestWrite):
		d.stored = data
	case isVendor(s, usb.In, requestReadBack):
		return d.stored, true
	case isVendor(s, usb.In, requestSource):
		return mod63(int(s.Length), controlPacketSize), true
	case isVendor(s, usb.Out, requestSink):
		return nil, bytes.Equal(data, mod63(len(data), controlPacketSize))
	default:
		return nil, false
	}
	return nil, true
}

func (d *Device) standardRequest(s usb.Setup) (reply []byte, ok bool) {
	hasInterface := d.configuration != 0 && s.Index == 0
	switch s.Request {
	case usb.GetDescriptor:
		reply = d.descriptor(s.Descriptor(), uint8(s.Value))
		return reply, reply != nil
	case usb.GetStatus:
		return d.status(s)
	case usb.SetFeature, usb.ClearFeature:
		return nil, d.setFeature(s, s.Request == usb.SetFeature)
	case usb.SetAddress:
		return nil, true
	case usb.GetConfiguration:
		return []byte{d.configuration}, true
	case usb.GetInterface:
		return []byte{d.alternate}, hasInterface
	case usb.SetConfiguration:
		if ok = s.Value <= configurationValue; ok {
			d.configuration, d.streaming = uint8(s.Value), false
			d.selectAlternate(0)
		}
	case usb.SetInterface:
		if ok = hasInterface && s.Value <= streamingAlternate; ok {
			d.selectAlternate(uint8(s.Value))
		}
	}
	return nil, ok
}

func (d *Device) selectAlternate(alternate uint8) {
	d.alternate = alternate
	for _, e := range d.endpoints {
		d.abort(e)
		if e.halted = false; e.reset != nil {
			e.reset()
		}
	}
}

func (d *Device) status(s usb.Setup) (reply []byte, ok bool) {
	const haltedBit, wakeupBit = 1, 2
	reply = []byte{0, 0}
	switch s.Recipient() {
	case usb.ToDevice:
		if d.resumed = true; d.wakeupArmed {
			reply[0] = wakeupBit
		}
		return reply, true
	case usb.ToInterface:
		return reply, d.configuration != 0 && s.Index == 0
	case usb.ToEndpoint:
		e := d.active(usb.Endpoint(s.Index))
		if e != nil && e.halted {
			reply[0] = haltedBit
		}
		return reply, e != nil
	}
	return nil, false
}

func (d *Device) setFeature(s usb.Setup, on bool) bool {
	if s.Recipient() == usb.ToDevice && s.Value == usb.FeatureRemoteWakeup {
		d.wakeupArmed = on
		return true
	}
	e := d.active(usb.Endpoint(s.Index))
	if s.Recipient() != usb.ToEndpoint || s.Value != usb.FeatureEndpointHalt || e == nil {
		return false
	}
	if e.Type == usb.Control || e.Type == usb.Isochronous {
		return !on // These have no halt to set.
	}
	e.halted = on || e.halted && d.fault == StuckHalt && e.Address == bulkLoopIn
	return true
}
