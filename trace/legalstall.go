package trace

import (
	"slices"

	"github.com/usbproof/usbproof/usb"
)

const (
	lacksDescriptors = "it depends on descriptors that the trace lacks"
	mandatory        = "every device must answer this request"
	// microsoftOSString is the index at which Windows looks for a Microsoft OS 1.0 descriptor.
	microsoftOSString = 0xee
)

// controlStall says whether a specification lets the device refuse this request, and why.
func controlStall(t *Transfer) (Legality, string) {
	s, d := t.Setup, t.Device
	if !t.HasSetup() {
		return Unsettled, "the trace lacks the request"
	}
	if s.Kind() != usb.StandardRequest {
		return Legal, "a device may refuse a class or vendor request"
	}
	switch s.Request {
	case usb.GetDescriptor:
		return descriptorStall(t)
	case usb.GetStatus:
		return statusStall(t)
	case usb.SetFeature, usb.ClearFeature:
		return featureStall(t)
	case usb.SetAddress, usb.GetConfiguration:
		return Illegal, mandatory
	case usb.SetConfiguration:
		if s.Value == 0 || slices.ContainsFunc(d.configurations, func(c *usb.Configuration) bool { return uint16(c.Value) == s.Value }) {
			return Illegal, "a device must accept each configuration that it declares"
		}
		return absent(d.allConfigurationsKnown(), "the device has no such configuration")
	case usb.SetInterface:
		return setInterfaceStall(t)
	case usb.GetInterface, usb.SetSEL, usb.SetIsochDelay:
		return Unsettled, "the specification requires this request, but hosts tolerate its refusal"
	}
	return Legal, "the request is optional"
}

// absent is the answer for something that the known descriptors do not declare.
func absent(descriptorsWhole bool, reason string) (Legality, string) {
	if descriptorsWhole {
		return Legal, reason
	}
	return Unsettled, lacksDescriptors
}

func (d *Device) configurationWhole() bool {
	c := d.Configuration()
	return c != nil && c.Whole
}

func (d *Device) allConfigurationsKnown() bool {
	return d.Descriptor != nil && len(d.configurations) >= int(d.Descriptor.Configurations) &&
		!slices.ContainsFunc(d.configurations, func(c *usb.Configuration) bool { return !c.Whole })
}

func descriptorStall(t *Transfer) (Legality, string) {
	d, index := t.Device, uint8(t.Setup.Value)
	switch t.Setup.Descriptor() {
	case usb.DescriptorDevice:
		if index == 0 && t.Setup.Recipient() == usb.ToDevice {
			return Illegal, mandatory
		}
	case usb.DescriptorConfiguration:
		if index == 0 || d.Descriptor != nil && index < d.Descriptor.Configurations {
			return Illegal, mandatory
		}
		return absent(d.Descriptor != nil, "the device has no such configuration")
	case usb.DescriptorQualifier, usb.DescriptorOtherSpeed:
		if index == 0 {
			return qualifierStall(d)
		}
	case usb.DescriptorBOS:
		if d.Descriptor != nil && d.Descriptor.USB > 0x0200 {
			return Illegal, "a device with bcdUSB above 2.00 must have a BOS descriptor"
		}
		return absent(d.Descriptor != nil, "a BOS descriptor is optional up to bcdUSB 2.00")
	case usb.DescriptorString:
		return stringStall(d, index, t.Setup.Index)
	case usb.DescriptorHID, usb.DescriptorReport:
		if t.Setup.Recipient() != usb.ToInterface || index != 0 {
			break
		}
		if t.Class() == usb.ClassHID {
			return Illegal, "a HID interface must have this descriptor"
		}
		return absent(t.Setting != nil || d.configurationWhole(), "the interface is not a HID interface")
	default:
	}
	return Legal, "the descriptor is optional"
}

func qualifierStall(d *Device) (Legality, string) {
	switch d.likelySpeed() {
	case usb.SpeedHigh:
		return Illegal, "a high-speed device must describe its other speed"
	case usb.SpeedUnknown:
		return Unsettled, "it is a fault only at high speed, and the trace does not show the speed"
	default:
		return Legal, "only a high-speed device describes another speed"
	}
}

func (d *Device) knownSpeed() usb.Speed {
	if d.Speed == usb.SpeedUnknown && d.port != nil {
		return d.port.speed
	}
	return d.Speed
}

// likelySpeed falls back on packet sizes that only some speeds allow. It tells
// high speed from the others, but not those from each other.
func (d *Device) likelySpeed() usb.Speed {
	switch {
	case d.knownSpeed() != usb.SpeedUnknown:
		return d.knownSpeed()
	case d.ControlPacketSize != 0 && d.ControlPacketSize != 64, d.Descriptor != nil && d.Descriptor.USB < 0x0200:
		return usb.SpeedFull
	}
	for _, c := range d.configurations {
		for _, s := range c.Settings {
			for _, e := range s.Endpoints {
				if e.Type == usb.Bulk && e.MaxPacketSize == 512 {
					return usb.SpeedHigh
				} else if e.Type == usb.Bulk {
					return usb.SpeedFull
				}
			}
		}
	}
	return usb.SpeedUnknown
}

func stringStall(d *Device, index uint8, language uint16) (Legality, string) {
	if index == microsoftOSString {
		return Legal, "a Microsoft OS descriptor is optional"
	}
	if index != 0 && (language == 0 || d.languages != nil && !slices.Contains(d.languages, language)) {
		return Legal, "the device does not offer that language"
	}
	// Any string at all obliges the device to list its languages in string 0.
	obliges := func(declared uint8) bool { return declared != 0 && (declared == index || index == 0) }
	declared := d.Descriptor != nil && (obliges(d.Descriptor.Manufacturer) || obliges(d.Descriptor.Product) || obliges(d.Descriptor.Serial))
	for _, c := range d.configurations {
		declared = declared || slices.ContainsFunc(c.Strings, obliges)
	}
	if declared {
		return Illegal, "a descriptor of the device refers to this string"
	}
	return absent(d.allConfigurationsKnown(), "no descriptor refers to this string")
}

func statusStall(t *Transfer) (Legality, string) {
	s := t.Setup
	switch {
	case s.Value != 0 || s.Recipient() > usb.ToEndpoint:
		return Legal, "the request is optional"
	case s.Recipient() == usb.ToDevice || s.Recipient() == usb.ToEndpoint && s.Index&0x0f == 0:
		return Illegal, mandatory
	case t.Setting != nil && (s.Recipient() == usb.ToInterface || t.Device.isSelected(t.Setting)):
		return Illegal, mandatory
	}
	return absent(t.Device.configurationWhole(), "the device has no such "+s.Recipient().String())
}

func (d *Device) isSelected(s *usb.Setting) bool { return d.alternates[s.Interface%32] == s.Alternate }

func featureStall(t *Transfer) (Legality, string) {
	s, d := t.Setup, t.Device
	switch address := usb.Endpoint(s.Index); {
	case s.Recipient() == usb.ToDevice && s.Value == usb.FeatureRemoteWakeup:
		c := d.Configuration()
		if c != nil && c.RemoteWakeup {
			return Illegal, "the configuration declares remote wakeup"
		}
		return absent(c != nil, "the configuration does not declare remote wakeup")
	case s.Recipient() == usb.ToEndpoint && s.Value == usb.FeatureEndpointHalt && address.Number() != 0:
		if t.Setting != nil && d.isSelected(t.Setting) {
			if e := t.Setting.Endpoint(address); e != nil && e.Type != usb.Isochronous {
				return Illegal, "bulk and interrupt endpoints must have the halt feature"
			}
		}
		return absent(t.Setting != nil || d.configurationWhole(), "only a bulk or interrupt endpoint must have the halt feature")
	}
	return Legal, "the feature is optional"
}

func setInterfaceStall(t *Transfer) (Legality, string) {
	c, number := t.Device.Configuration(), uint8(t.Setup.Index)
	if c != nil && c.Setting(number, uint8(t.Setup.Value)) != nil {
		for _, s := range c.Settings {
			if s.Interface == number && s.Alternate != 0 {
				return Illegal, "the device declares this alternate setting"
			}
		}
	}
	return absent(t.Device.configurationWhole(), "the interface has no such alternate setting, or no other")
}
