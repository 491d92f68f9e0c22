package yamldoc

import (
	"time"

	"github.com/usbproof/usbproof/internal/quantity"
	"github.com/usbproof/usbproof/usb"
)

// Duration is a time with its unit.
func Duration() Type[time.Duration] {
	return Scalar(quantity.Duration).Suggesting("500us", "5ms", "2s")
}

// Endpoint is an endpoint address.
func Endpoint() Type[usb.Endpoint] { return Scalar(quantity.Endpoint).Suggesting("0x81", "0x01") }

// ID is a vendor and product id, as 0483:5740 or as {vid: 0483, pid: 5740}.
func ID() Type[usb.ID] { return Either(IDParts(), Scalar(usb.ParseID).Suggesting("0483:5740")) }

// IDParts is the mapping form of an ID.
func IDParts() Type[usb.ID] {
	return Object(
		Key("vid", "The vendor id, in hexadecimal.", Scalar(quantity.Hex16), func(id *usb.ID, v uint16) { id.Vendor = v }).Required(),
		Key("pid", "The product id, in hexadecimal.", Scalar(quantity.Hex16), func(id *usb.ID, v uint16) { id.Product = v }).Required(),
	)
}

// RequestKind is standard, class or vendor.
func RequestKind() Type[usb.RequestKind] {
	return Enum(Choices(usb.StandardRequest, usb.ClassRequest, usb.VendorRequest)...)
}

// Recipient is device, interface, endpoint or other.
func Recipient() Type[usb.Recipient] {
	return Enum(Choices(usb.ToDevice, usb.ToInterface, usb.ToEndpoint, usb.ToOther)...)
}
