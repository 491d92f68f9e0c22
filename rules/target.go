package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
)

// Target picks devices from a trace. The zero Target picks each that is not a hub.
type Target struct {
	id      usb.ID
	hasID   bool
	port    usb.Port
	bus     uint16
	address uint8
}

var (
	busAndAddress = regexp.MustCompile(`^([0-9]{1,3})\.([0-9]{1,3})$`)
	portPath      = regexp.MustCompile(`^[0-9]+-([0-9]+|\[[0-9]+\])(\.[0-9]+)*$`)
)

// ParseTarget reads ids (0483:5740), a bus and address (1.5) or a port (1-2.3).
func ParseTarget(text string) (Target, error) {
	if id, err := usb.ParseID(text); err == nil {
		return targetOf(id), nil
	}
	if portPath.MatchString(text) {
		return Target{port: usb.Port(text)}, nil
	}
	if m := busAndAddress.FindStringSubmatch(text); m != nil {
		bus, _ := strconv.Atoi(m[1])
		if address, _ := strconv.Atoi(m[2]); address >= 1 && address <= 127 {
			return Target{bus: uint16(bus), address: uint8(address)}, nil
		}
	}
	return Target{}, fmt.Errorf("%q is not a device; write its ids (0483:5740), its bus and address (1.5) or its port (1-2.3)", text)
}

func targetOf(id usb.ID) Target { return Target{id: id, hasID: true} }

func (t Target) String() string {
	switch {
	case t.hasID:
		return t.id.String()
	case t.address != 0:
		return fmt.Sprintf("%d.%d", t.bus, t.address)
	case t.port != "":
		return "port " + string(t.port)
	}
	return ""
}

// Picks reports whether the target names the device.
func (t Target) Picks(d *trace.Device) bool {
	switch {
	case t.hasID:
		return d.Descriptor != nil && d.Descriptor.ID == t.id
	case t.address != 0:
		return d.Bus == t.bus && slices.Contains(d.Addresses, t.address)
	case t.port != "":
		return d.Port() == t.port
	}
	return !d.Hub
}
