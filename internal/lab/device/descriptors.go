package device

import (
	"encoding/binary"

	"github.com/usbproof/usbproof/usb"
)

// ID is the one that pid.codes sets aside for private testing.
var ID = usb.ID{Vendor: 0x1209, Product: 0x0001}

const (
	controlPacketSize  = 64
	configurationValue = 1
	// streamingAlternate adds the isochronous endpoints to those of setting 0.
	streamingAlternate = 1
	endpointSize       = 7
)

// The string indexes.
const (
	stringLanguages = iota
	stringManufacturer
	stringProduct
	stringSerial
)

// Speed is the one at which the device attaches.
func (d *Device) Speed() usb.Speed {
	if d.fault == EP0Babble {
		return usb.SpeedFull // Only there may endpoint 0 be smaller than 64 bytes.
	}
	return usb.SpeedHigh
}

// descriptor returns nil for one that the device does not have.
func (d *Device) descriptor(kind usb.DescriptorType, index uint8) []byte {
	switch {
	case kind == usb.DescriptorDevice:
		return d.deviceDescriptor()
	case kind == usb.DescriptorConfiguration && index == 0:
		return d.configurationDescriptor()
	case kind == usb.DescriptorString && index <= stringSerial:
		const usEnglish = "\u0409"
		texts := [...]string{stringLanguages: usEnglish, stringManufacturer: "usbproof", stringProduct: "Virtual device", stringSerial: d.serial}
		return usb.StringDescriptor(texts[index])
	}
	return nil
}

func (d *Device) deviceDescriptor() []byte {
	const usb2, release = 0x0200, 0x0100
	le, packetSize := binary.LittleEndian, byte(controlPacketSize)
	if d.fault == EP0Babble {
		packetSize = 8
	}
	b := le.AppendUint16([]byte{usb.DeviceDescriptorSize, byte(usb.DescriptorDevice)}, usb2)
	b = append(b, 0, 0, 0, packetSize)
	b = le.AppendUint16(le.AppendUint16(le.AppendUint16(b, ID.Vendor), ID.Product), release)
	return append(b, stringManufacturer, stringProduct, stringSerial, 1)
}

func (d *Device) configurationDescriptor() []byte {
	const busPoweredWithWakeup, draws100mA = 0xa0, 50
	b := []byte{usb.ConfigurationDescriptorSize, byte(usb.DescriptorConfiguration), 0, 0, 1, configurationValue, 0, busPoweredWithWakeup, draws100mA}
	for alternate := range uint8(streamingAlternate + 1) {
		var endpoints []byte
		for _, e := range d.endpoints {
			if e.isIn(alternate) {
				endpoints = append(endpoints, endpointSize, byte(usb.DescriptorEndpoint), byte(e.Address), byte(e.Type),
					byte(e.MaxPacketSize), byte(e.MaxPacketSize>>8), e.Interval)
			}
		}
		b = append(b, 9, byte(usb.DescriptorInterface), 0, alternate, byte(len(endpoints)/endpointSize), byte(usb.ClassVendor), 0, 0, 0)
		b = append(b, endpoints...)
	}
	total := len(b)
	if d.fault == ShortConfig {
		total += endpointSize // As if an endpoint had been removed and the sum forgotten.
	}
	binary.LittleEndian.PutUint16(b[2:], uint16(total))
	return b
}
