package trace_test

import (
	"fmt"
	"time"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
)

// printer is an Observer that cares only about transfers that have ended.
type printer struct{}

func (printer) Submitted(*trace.Transfer)             {}
func (printer) BusEvent(*trace.BusEvent)              {}
func (printer) PhaseChanged(*trace.Phase, trace.Time) {}
func (printer) Gap(trace.Gap)                         {}

func (printer) Ended(t *trace.Transfer) {
	if latency, known := t.Latency(); known {
		fmt.Println(t.Type, t.Endpoint, t.Status, t.Length, "bytes in", latency)
	}
}

// A Tracker pairs the events of any source into transfers.
func ExampleTracker() {
	tracker := trace.NewTracker(printer{})
	e := trace.Event{Frame: 1, Kind: trace.Submit, ID: 7, Bus: 1, Address: 5, Endpoint: 0x81, Type: usb.Bulk, Length: 512}
	tracker.Push(&e)
	e.Frame, e.Kind, e.Time, e.Status, e.Length = 2, trace.Complete, e.Time.Add(3*time.Millisecond), trace.OK, 64
	tracker.Push(&e)
	tracker.Finish()
	// Output: bulk 0x81 ok 64 bytes in 3ms
}
