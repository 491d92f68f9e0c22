package rules

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/usbproof/usbproof/internal/quantity"
	y "github.com/usbproof/usbproof/internal/yamldoc"
	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
)

// conditionDraft gathers the keys of one selector.
type conditionDraft struct {
	parts []*condition
	setup setupDraft
}

var (
	conditionSyntax = y.Named("selector", &conditionBody)
	conditionBody   y.Type[*condition]
)

// A selector contains selectors, so its syntax cannot be built in its own declaration.
func init() {
	nested := []y.Field[conditionDraft]{
		key("any", "Selectors of which one must match.", y.OneOrMore(conditionSyntax), func(v []*condition) *condition { return anyOf(v...) }),
		key("all", "Selectors that must all match.", y.OneOrMore(conditionSyntax), func(v []*condition) *condition { return allOf(v...) }),
		key("not", "Selectors of which none may match.", y.OneOrMore(conditionSyntax), func(v []*condition) *condition { return negate(anyOf(v...)) }),
	}
	keys := slices.Concat(placeKeys(), outcomeKeys(), setupKeys(), eventKeys(), nested)
	conditionBody = y.Convert(y.Object(keys...), func(n y.Node, d conditionDraft) *condition {
		d.setup.check(n)
		return allOf(d.parts...)
	})
}

func key[V any](name, doc string, t y.Type[V], build func(V) *condition) y.Field[conditionDraft] {
	return y.Key(name, doc, t, func(d *conditionDraft, v V) { d.parts = append(d.parts, build(v)) })
}

// onTransfer guards a test that needs this much of a transfer.
func onTransfer(needs detail, t test) test {
	return func(s *subject) answer {
		switch {
		case s.detail == phaseOnly:
			return undecided
		case s.transfer == nil:
			return no
		case s.detail < needs:
			return undecided
		}
		return t(s)
	}
}

func transferField(needs detail, t func(*trace.Transfer) answer) *condition {
	return &condition{test: onTransfer(needs, func(s *subject) answer { return t(s.transfer) })}
}

// outcomeField is for what only the completion shows.
func outcomeField(t func(*trace.Transfer) answer) *condition {
	return transferField(everything, func(x *trace.Transfer) answer {
		if x.EndLost {
			return lostEvents
		}
		return t(x)
	})
}

func typeIs(types ...usb.TransferType) *condition {
	return transferField(placeOnly, func(t *trace.Transfer) answer { return answerOf(slices.Contains(types, t.Type)) })
}

func statusIs(statuses ...trace.Status) *condition {
	c := transferField(statusToo, func(t *trace.Transfer) answer {
		switch {
		case t.EndLost:
			return lostEvents
		case slices.Contains(statuses, t.Status):
			return yes
		case t.Status == trace.Unknown:
			return unknownStatus
		}
		return no
	})
	c.mentionsStatus = true
	return c
}

func expectedIs(wanted ...bool) *condition {
	return &condition{mentionsExpected: true, test: func(s *subject) answer {
		if s.detail < statusToo {
			return undecided
		}
		return answerOf(slices.Contains(wanted, s.event != nil && s.event.Expected || s.transfer != nil && s.transfer.Expected))
	}}
}

// is turns a test for something into a test for whether it is so or not, as wanted.
func is(wanted bool, a answer) answer {
	if wanted {
		return a
	}
	return a.not()
}

// missingSubmission forgives one from before the trace, unless it failed, which is then worth knowing about.
func missingSubmission(t *trace.Transfer) answer {
	if t.Early && !t.Status.Failed() {
		return beforeTrace
	}
	return noSubmission
}

// latencyOf answers no for a read that was simply still waiting, which has no latency.
func latencyOf(t *trace.Transfer) (time.Duration, answer) {
	latency, _ := t.Latency()
	switch {
	case t.EndLost:
		return 0, lostEvents
	case t.Refused, t.Status == trace.Disconnected, t.Withdrawn() && t.Type != usb.Control && t.Direction == usb.In:
		return 0, no
	case t.Early:
		return 0, beforeTrace
	case !t.Submitted:
		return 0, noSubmission
	case t.Untimed:
		return 0, clockStep
	}
	return latency, yes
}

func isLate(t *trace.Transfer) answer {
	latency, known := latencyOf(t)
	if known != yes {
		return known
	}
	least, most := t.TimeLimit()
	if latency -= t.Queued; latency > least && latency <= most {
		return noDescriptors
	}
	return answerOf(latency > most)
}

func isTruncated(t *trace.Transfer) answer {
	switch {
	case !t.Submitted:
		return missingSubmission(t)
	case !t.Short() || !t.Setup.Reads(usb.DescriptorConfiguration) && !t.Setup.Reads(usb.DescriptorOtherSpeed) && !t.Setup.Reads(usb.DescriptorBOS):
		return no
	case t.Length < 4:
		return yes
	case len(t.Data) < 4:
		return noPayload
	}
	return answerOf(t.Length < t.DeclaredLength())
}

// interfaceField is for what the interface's descriptor says.
func interfaceField(matches func(*usb.Setting) bool) *condition {
	return &condition{test: onTransfer(placeOnly, func(s *subject) answer {
		switch t := s.transfer; {
		case s.imagined:
			return undecided
		case t.Setting != nil:
			return answerOf(matches(t.Setting))
		case lacksInterface(t):
			return noDescriptors
		}
		return no
	})}
}

// lacksInterface reports whether a transfer belongs to an interface that the trace does not describe.
func lacksInterface(t *trace.Transfer) bool {
	if t.Setting != nil || t.Type != usb.Control {
		return t.Setting == nil
	}
	if to := t.Setup.Recipient(); to != usb.ToInterface && to != usb.ToEndpoint {
		return false
	}
	c := t.Device.Configuration()
	return c == nil || !c.Whole
}

var (
	byteNumbers = numbers(y.Integer(0, math.MaxUint8))
	sizes       = numbers(y.Convert(y.Scalar(quantity.Size), func(_ y.Node, n int64) int { return int(n) }))
	counts      = numbers(y.Integer(0, math.MaxInt32))
)

func byteOr[T ~uint8](choices ...y.Choice[T]) y.Type[[]T] {
	return y.OneOrMore(y.EnumOrNumber(func(text string) (T, error) {
		n, err := quantity.Integer(text, math.MaxUint8)
		return T(n), err
	}, choices...))
}

func placeKeys() []y.Field[conditionDraft] {
	types := append(y.Choices(usb.Control, usb.Bulk, usb.Interrupt, usb.Isochronous), y.Choice[usb.TransferType]{Word: "iso", Value: usb.Isochronous})
	classes := []y.Choice[usb.Class]{
		{Word: "audio", Value: usb.ClassAudio}, {Word: "cdc", Value: usb.ClassCDC}, {Word: "cdc-data", Value: usb.ClassCDCData},
		{Word: "hid", Value: usb.ClassHID}, {Word: "printer", Value: usb.ClassPrinter}, {Word: "mass-storage", Value: usb.ClassStorage},
		{Word: "hub", Value: usb.ClassHub}, {Word: "video", Value: usb.ClassVideo}, {Word: "wireless", Value: usb.ClassWireless},
		{Word: "application", Value: usb.ClassApplication}, {Word: "vendor", Value: usb.ClassVendor},
	}
	settingByte := func(name, doc string, of func(*usb.Setting) uint8) y.Field[conditionDraft] {
		return key(name, doc, byteNumbers, func(v []span[int]) *condition {
			return interfaceField(func(s *usb.Setting) bool { return within(v, int(of(s))) })
		})
	}
	return []y.Field[conditionDraft]{
		key("type", "The transfer type.", y.OneOrMore(y.Enum(types...)), func(v []usb.TransferType) *condition { return typeIs(v...) }),
		y.Key("direction", "The direction of the data, seen from the host.", y.OneOrMore(y.Enum(y.Choices(usb.In, usb.Out)...)), func(d *conditionDraft, v []usb.Direction) {
			d.setup.directions = v
			d.parts = append(d.parts, transferField(placeOnly, func(t *trace.Transfer) answer { return answerOf(slices.Contains(v, t.Direction)) }))
		}),
		key("endpoint", "The endpoint's address. 0 is the control pipe in both directions.", y.OneOrMore(y.Endpoint()), func(v []usb.Endpoint) *condition {
			c := transferField(placeOnly, func(t *trace.Transfer) answer {
				return answerOf(slices.ContainsFunc(v, func(e usb.Endpoint) bool { return isOn(t, e) }))
			})
			c.endpoints = v
			return c
		}),
		key("phase", "The phase, which in a run is the name of a spec.", y.OneOrMore(y.Text()), func(v []string) *condition {
			return &condition{phases: v, allPhases: v, test: func(s *subject) answer {
				if s.phase() == anyPhase {
					return undecided
				}
				return answerOf(s.phase() != nil && slices.Contains(v, s.phase().Name))
			}}
		}),
		key("class", "The class of the interface.", byteOr(classes...), func(v []usb.Class) *condition {
			return interfaceField(func(s *usb.Setting) bool { return slices.Contains(v, s.Class) })
		}),
		settingByte("subclass", "The subclass of the interface.", func(s *usb.Setting) uint8 { return s.Subclass }),
		settingByte("protocol", "The protocol of the interface.", func(s *usb.Setting) uint8 { return s.Protocol }),
		settingByte("interface", "The number of the interface.", func(s *usb.Setting) uint8 { return s.Interface }),
		settingByte("alternate", "The alternate setting of the interface.", func(s *usb.Setting) uint8 { return s.Alternate }),
	}
}

// isOn also takes 0x80, which is how Wireshark shows a control read.
func isOn(t *trace.Transfer, e usb.Endpoint) bool {
	return t.Endpoint == e || e == 0x80 && t.Endpoint == 0 && t.Direction == usb.In
}

func outcomeKeys() []y.Field[conditionDraft] {
	statuses := append(y.Choices(trace.OK, trace.Stall, trace.Babble, trace.BusError, trace.NoBandwidth, trace.Disconnected, trace.Timeout,
		trace.Cancelled, trace.Pending, trace.Unknown), y.Choice[trace.Status]{Word: "canceled", Value: trace.Cancelled})
	episodes := y.Choices(trace.NoEpisode, trace.PartOfEnumeration, trace.PartOfResume, trace.PartOfDetach)
	flag := func(name, doc string, only *condition, so func(*trace.Transfer) answer) y.Field[conditionDraft] {
		return key(name, doc, y.Bool(), func(wanted bool) *condition {
			return allOf(only, outcomeField(func(t *trace.Transfer) answer { return is(wanted, so(t)) }))
		})
	}
	number := func(name, doc string, t y.Type[[]span[int]], only *condition, of func(*trace.Transfer) int) y.Field[conditionDraft] {
		return key(name, doc, t, func(v []span[int]) *condition {
			return allOf(only, outcomeField(func(t *trace.Transfer) answer { return answerOf(within(v, of(t))) }))
		})
	}
	return []y.Field[conditionDraft]{
		key("status", "How the transfer ended.", y.OneOrMore(y.Enum(statuses...)), func(v []trace.Status) *condition { return statusIs(v...) }),
		key("code", "The status code as the host reported it.", spans(y.Scalar(parseCode), math.MinInt32, math.MaxInt32, cmp.Compare[int64]), func(v []span[int64]) *condition {
			return outcomeField(func(t *trace.Transfer) answer { return answerOf(t.Status != trace.Pending && within(v, int64(t.Code))) })
		}),
		key("expected", "Whether the run provoked it on purpose. Without this key, only what it did not provoke matches.", y.OneOrMore(y.Bool()),
			func(v []bool) *condition { return expectedIs(v...) }),
		key("part_of", "The bus event that the transfer's error is a part of.", y.OneOrMore(y.Enum(episodes...)), func(v []trace.Episode) *condition {
			return outcomeField(func(t *trace.Transfer) answer { return answerOf(slices.Contains(v, t.Episode)) })
		}),
		flag("legal", "For a STALL: whether a specification allows it.", statusIs(trace.Stall), func(t *trace.Transfer) answer {
			if t.Legality == trace.Unsettled {
				return unsettledStall
			}
			return answerOf(t.Legality == trace.Legal)
		}),
		flag("short", "For a successful transfer: whether it moved less than was asked for.", statusIs(trace.OK), func(t *trace.Transfer) answer {
			if !t.Submitted {
				return missingSubmission(t)
			}
			return answerOf(t.Short())
		}),
		flag("late", "For a control transfer: whether it took longer than USB 2.0 section 9.2.6 allows.", typeIs(usb.Control), isLate),
		flag("truncated", "For a control transfer: whether it returned a descriptor shorter than its wTotalLength, with room for more.",
			allOf(typeIs(usb.Control), statusIs(trace.OK)), isTruncated),
		number("length", "The number of bytes moved.", sizes, allOf(), func(t *trace.Transfer) int { return t.Length }),
		number("packets", "The number of isochronous packets.", counts, typeIs(usb.Isochronous), func(t *trace.Transfer) int { return t.PacketCount }),
		number("lost_packets", "The number of isochronous packets in error.", counts, typeIs(usb.Isochronous), func(t *trace.Transfer) int { return t.PacketErrors }),
		key("requested", "The number of bytes asked for.", sizes, func(v []span[int]) *condition {
			return submissionField(func(t *trace.Transfer) answer { return answerOf(within(v, t.Requested)) })
		}),
		key("address", "The device's address at the time.", byteNumbers, func(v []span[int]) *condition {
			return transferField(everything, func(t *trace.Transfer) answer { return answerOf(within(v, int(t.Address))) })
		}),
		key("latency", "The time from submission to completion.", numbers(y.Duration()), func(v []span[time.Duration]) *condition {
			return transferField(everything, func(t *trace.Transfer) answer {
				latency, known := latencyOf(t)
				if known != yes {
					return known
				}
				return answerOf(within(v, latency))
			})
		}),
		key("payload", "Numbers in the payload, which must all match.", y.OneOrMore(payloadSyntax), func(v []*condition) *condition { return allOf(v...) }),
	}
}

func submissionField(test func(*trace.Transfer) answer) *condition {
	return transferField(everything, func(t *trace.Transfer) answer {
		if !t.Submitted {
			return missingSubmission(t)
		}
		return test(t)
	})
}

func eventField(needs detail, matches func(*trace.BusEvent) bool) *condition {
	return &condition{selectsEvents: true, test: func(s *subject) answer {
		switch {
		case s.detail == phaseOnly, s.event != nil && s.detail < needs:
			return undecided
		case s.event == nil:
			return no
		}
		return answerOf(matches(s.event))
	}}
}

func eventIs(kinds ...trace.BusEventKind) *condition {
	return eventField(placeOnly, func(e *trace.BusEvent) bool { return slices.Contains(kinds, e.Kind) })
}

func eventKeys() []y.Field[conditionDraft] {
	kinds := y.Choices(trace.Attach, trace.Detach, trace.Reset, trace.Enumerated, trace.EnumerationFailed,
		trace.Suspend, trace.Resume, trace.ResumeFailed, trace.BandwidthRefused, trace.HostError)
	steps := y.Choices(trace.StepReset, trace.StepFirstDescriptor, trace.StepAddress, trace.StepDescriptor, trace.StepConfiguration)
	enumeration := eventIs(trace.Enumerated, trace.EnumerationFailed)
	return []y.Field[conditionDraft]{
		key("event", "The bus event. Without this key, a selector matches only transfers.", y.OneOrMore(y.Enum(kinds...)),
			func(v []trace.BusEventKind) *condition { return eventIs(v...) }),
		key("step", "For an enumeration: where it first went wrong.", y.OneOrMore(y.Enum(steps...)), func(v []trace.Step) *condition {
			return allOf(enumeration, eventField(everything, func(e *trace.BusEvent) bool { return slices.Contains(v, e.Step) }))
		}),
		key("retries", "For an enumeration: how often the host had to try again.", counts, func(v []span[int]) *condition {
			return allOf(enumeration, eventField(everything, func(e *trace.BusEvent) bool { return within(v, e.Retries) }))
		}),
		key("wakeup_armed", "For a suspend or resume: whether the host had enabled remote wakeup.", y.Bool(), func(v bool) *condition {
			return allOf(eventIs(trace.Suspend, trace.Resume, trace.ResumeFailed), eventField(everything, func(e *trace.BusEvent) bool { return e.WakeupArmed == v }))
		}),
	}
}
