package rules

import (
	"math"
	"slices"
	"strings"

	"github.com/usbproof/usbproof/internal/quantity"
	y "github.com/usbproof/usbproof/internal/yamldoc"
	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
)

// request is a bRequest by number, or the requests that have one name.
type request struct {
	code  uint8
	named []usb.NamedRequest
}

func (r request) matches(t *trace.Transfer) answer {
	if r.named == nil {
		return answerOf(t.Setup.Request == r.code)
	}
	for _, n := range r.named {
		switch {
		case !n.Fits(t.Setup):
		case n.Class == 0 || n.Class == t.Class():
			return yes
		case lacksInterface(t):
			return noDescriptors // Classes reuse the same codes.
		}
	}
	return no
}

func requestSyntax() y.Type[[]request] {
	var choices []y.Choice[request]
	for _, n := range usb.NamedRequests() {
		i := slices.IndexFunc(choices, func(c y.Choice[request]) bool { return c.Word == n.Name })
		if i < 0 {
			i, choices = len(choices), append(choices, y.Choice[request]{Word: n.Name})
		}
		choices[i].Value.named = append(choices[i].Value.named, n)
	}
	return y.OneOrMore(y.EnumOrNumber(func(text string) (request, error) {
		n, err := quantity.Integer(text, math.MaxUint8)
		return request{code: uint8(n)}, err
	}, choices...))
}

// setupDraft keeps the keys of one selector that can contradict each other in the setup packet.
type setupDraft struct {
	requests   []request
	kinds      []usb.RequestKind
	directions []usb.Direction
	descriptor bool
}

func (d setupDraft) check(n y.Node) {
	allows := func(kind usb.RequestKind, code uint8) bool {
		describes := kind == usb.StandardRequest && (code == usb.GetDescriptor || code == usb.SetDescriptor)
		return (d.kinds == nil || slices.Contains(d.kinds, kind)) && (!d.descriptor || describes)
	}
	possible := d.requests == nil && (!d.descriptor || allows(usb.StandardRequest, usb.GetDescriptor))
	for _, r := range d.requests {
		possible = possible || r.named == nil && (!d.descriptor || allows(usb.StandardRequest, r.code))
		for _, named := range r.named {
			kind := usb.ClassRequest
			if named.Class == 0 {
				kind = usb.StandardRequest
			}
			possible = possible || allows(kind, named.Code) && (d.directions == nil || slices.Contains(d.directions, named.Direction))
		}
	}
	if !possible {
		n.Errorf("this selector can never match: no request fits all of its keys")
	}
}

func setupField(test func(*trace.Transfer) answer) *condition {
	return allOf(typeIs(usb.Control), submissionField(test))
}

func setupKeys() []y.Field[conditionDraft] {
	var descriptors []y.Choice[usb.DescriptorType]
	for t := usb.DescriptorDevice; t <= usb.DescriptorReport; t++ {
		if name := t.String(); strings.IndexAny(name, "0123456789") != 0 {
			descriptors = append(descriptors, y.Choice[usb.DescriptorType]{Word: name, Value: t})
		}
	}
	word := func(name, doc string, of func(usb.Setup) uint16) y.Field[conditionDraft] {
		return key(name, doc, numbers(y.Integer(0, math.MaxUint16)), func(v []span[int]) *condition {
			return setupField(func(t *trace.Transfer) answer { return answerOf(within(v, int(of(t.Setup)))) })
		})
	}
	return []y.Field[conditionDraft]{
		y.Key("request", "The request, by name or as its bRequest.", requestSyntax(), func(d *conditionDraft, v []request) {
			options := make([]*condition, len(v))
			for i, r := range v {
				options[i] = setupField(r.matches)
			}
			d.setup.requests, d.parts = v, append(d.parts, anyOf(options...))
		}),
		y.Key("request_type", "Who defines the request.", y.OneOrMore(y.RequestKind()), func(d *conditionDraft, v []usb.RequestKind) {
			d.setup.kinds = v
			d.parts = append(d.parts, setupField(func(t *trace.Transfer) answer { return answerOf(slices.Contains(v, t.Setup.Kind())) }))
		}),
		y.Key("descriptor", "The type of descriptor that is read or written.", byteOr(descriptors...), func(d *conditionDraft, v []usb.DescriptorType) {
			d.setup.descriptor = true
			d.parts = append(d.parts, setupField(func(t *trace.Transfer) answer {
				return answerOf(t.Setup.Descriptor() != 0 && slices.Contains(v, t.Setup.Descriptor()))
			}))
		}),
		key("recipient", "The part of the device that the request addresses.", y.OneOrMore(y.Recipient()), func(v []usb.Recipient) *condition {
			return setupField(func(t *trace.Transfer) answer { return answerOf(slices.Contains(v, t.Setup.Recipient())) })
		}),
		word("value", "The request's wValue.", func(s usb.Setup) uint16 { return s.Value }),
		word("index", "The request's wIndex.", func(s usb.Setup) uint16 { return s.Index }),
	}
}
