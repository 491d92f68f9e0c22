package rules

import (
	"fmt"
	"strings"

	"github.com/usbproof/usbproof/internal/quantity"
	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
)

// nameOf says which transfer it is: its request, or its type and endpoint.
func nameOf(t *trace.Transfer) string {
	switch {
	case t.Type != usb.Control:
		return fmt.Sprintf("%s %s %s", t.Type, t.Direction, t.Endpoint)
	case t.Submitted:
		return t.Setup.Describe(t.Class())
	}
	return "a control transfer whose request is not in the trace"
}

func statusOf(t *trace.Transfer) string {
	switch {
	case t.EndLost:
		return "end not captured"
	case t.Status == trace.OK, t.Status == trace.Pending, t.EndFrame == 0:
		return t.Status.String()
	case t.Status == trace.Stall && t.Legality == trace.Legal:
		return fmt.Sprintf("legal STALL (%d)", t.Code)
	case t.Status == trace.Stall:
		return fmt.Sprintf("STALL (%d)", t.Code)
	}
	return fmt.Sprintf("%s (%d)", t.Status, t.Code)
}

func sizeOf(t *trace.Transfer) string {
	if t.Submitted && t.Length != t.Requested {
		return fmt.Sprintf("%d of %d B", t.Length, t.Requested)
	}
	return fmt.Sprintf("%d B", t.Length)
}

// describe is a line of evidence.
func describe(r *record) string {
	if r.event != nil {
		return "bus event: " + r.event.Kind.String()
	}
	t := &r.transfer
	parts := []string{statusOf(t)}
	if t.Expected {
		parts[0] = "expected " + parts[0]
	}
	if t.Requested > 0 || t.Length > 0 {
		parts = append(parts, sizeOf(t))
	}
	if t.PacketErrors > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d packets lost", t.PacketErrors, t.PacketCount))
	}
	if latency, known := t.Latency(); known {
		parts = append(parts, quantity.Time(latency))
	}
	if r.headSize > 0 && t.Type != usb.Isochronous {
		parts = append(parts, fmt.Sprintf("% x", r.head[:r.headSize]))
	}
	return nameOf(t) + ": " + strings.Join(parts, ", ")
}

// summarise names a fault in one line.
func summarise(r *record) string {
	if r.event != nil {
		return summariseEvent(r.event)
	}
	t := &r.transfer
	latency, timed := t.Latency()
	switch {
	case t.EndLost:
		return nameOf(t) + " was submitted"
	case t.Status == trace.Timeout && timed && t.Direction == usb.In && t.Length > 0:
		return fmt.Sprintf("timeout of %s: the reply stopped at %s, and had not ended after %s", nameOf(t), sizeOf(t), quantity.Time(latency))
	case t.Status == trace.Timeout && timed:
		return fmt.Sprintf("timeout of %s: no answer after %s", nameOf(t), quantity.Time(latency))
	case t.Status == trace.Pending && timed:
		return fmt.Sprintf("%s was still unanswered after %s", nameOf(t), quantity.Time(latency))
	case t.Withdrawn() && timed:
		return fmt.Sprintf("%s was %s after %s", nameOf(t), t.Status, quantity.Time(latency))
	case t.Status != trace.OK:
		return fmt.Sprintf("%s on %s", statusOf(t), nameOf(t))
	case t.Short() && t.Length < int(r.declared):
		return fmt.Sprintf("%s returned %d bytes, but its wTotalLength is %d", nameOf(t), t.Length, r.declared)
	case t.PacketErrors > 0:
		return fmt.Sprintf("%s lost %d of %d packets", nameOf(t), t.PacketErrors, t.PacketCount)
	case t.Type == usb.Control && isLate(t) == yes:
		_, limit := t.TimeLimit()
		return fmt.Sprintf("%s took %s, and the specification allows %s", nameOf(t), quantity.Time(latency-t.Queued), quantity.Time(limit))
	case timed:
		return fmt.Sprintf("%s took %s for %s", nameOf(t), quantity.Time(latency), sizeOf(t))
	}
	return fmt.Sprintf("%s moved %s", nameOf(t), sizeOf(t))
}

var stepNames = [...]string{
	trace.StepReset: "the port reset", trace.StepFirstDescriptor: "the first descriptor read", trace.StepAddress: "setting the address",
	trace.StepDescriptor: "the device descriptor read", trace.StepConfiguration: "configuration",
}

func summariseEvent(e *trace.BusEvent) string {
	shown := ""
	if e.Culprit != nil {
		shown = summarise(&record{transfer: *e.Culprit})
	}
	switch e.Kind {
	case trace.EnumerationFailed:
		return fmt.Sprintf("enumeration failed at %s%s; %s over %s", stepNames[e.Step], lead(": ", shown),
			quantity.Count(e.Errors, "failed request"), quantity.Count(e.Attempts, "attempt"))
	case trace.Enumerated:
		if e.Retries == 0 {
			return "the device enumerated"
		}
		return fmt.Sprintf("enumeration succeeded only after %s at %s%s", strings.Replace(quantity.Count(e.Retries, "retry"), "rys", "ries", 1), stepNames[e.Step], lead(": ", shown))
	case trace.ResumeFailed:
		switch e.Symptom {
		case trace.WentSilent:
			return fmt.Sprintf("resume failed: %s delivered every %s up to the suspend, and nothing after it", nameOf(e.Culprit), quantity.Time(e.Period))
		case trace.NeededReset:
			return "resume failed: the host had to reset the device"
		default:
			if e.Culprit.Status == trace.OK {
				shown = nameOf(e.Culprit) + " came back empty"
			}
			return "resume failed: " + shown
		}
	case trace.Detach:
		return "the device detached (unplug or disconnect)"
	case trace.BandwidthRefused:
		return "the host refused bandwidth for " + nameOf(e.Culprit)
	case trace.HostError:
		if e.Symptom == trace.OverCurrent {
			return "the port reported an over-current"
		}
	default:
	}
	return "bus event: " + e.Kind.String()
}

func lead(separator, text string) string {
	if text == "" {
		return ""
	}
	return separator + text
}
