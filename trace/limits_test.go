package trace_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
)

type nobody struct{}

func (nobody) Submitted(*trace.Transfer)             {}
func (nobody) Ended(*trace.Transfer)                 {}
func (nobody) BusEvent(*trace.BusEvent)              {}
func (nobody) PhaseChanged(*trace.Phase, trace.Time) {}
func (nobody) Gap(trace.Gap)                         {}

func heapInUse() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestTransfersThatNeverEndDoNotFillMemory(t *testing.T) {
	before, tracker := heapInUse(), trace.NewTracker(nobody{})
	e := trace.Event{Time: 1, Bus: 1, Address: 2, Type: usb.Bulk, Endpoint: 0x01, Length: 1 << 16, Data: make([]byte, 1<<16)}
	for e.ID = range uint64(200_000) {
		tracker.Push(&e)
	}
	if held := int64(heapInUse() - before); held > 40<<20 {
		t.Errorf("13 GB of open writes hold %d bytes", held)
	}
	if s := tracker.Finish(); s.UncountedLosses == 0 {
		t.Error("their missing completions are not declared")
	}
}

func TestATracePastALimitIsRefused(t *testing.T) {
	for what, event := range map[string]func(n int) trace.Event{
		"devices": func(n int) trace.Event {
			return trace.Event{ID: uint64(n), Bus: uint16(n / 100), Address: uint8(1 + n%100)}
		},
		"phases": func(n int) trace.Event {
			return trace.Event{Kind: trace.Marked, Mark: &trace.Mark{Kind: trace.MarkPhase, Name: fmt.Sprint(n)}}
		},
		"expectations": func(int) trace.Event {
			return trace.Event{Kind: trace.Marked, Mark: &trace.Mark{Kind: trace.MarkExpect, Expect: &trace.Expectation{Count: 1}}}
		},
	} {
		tracker := trace.NewTracker(nobody{})
		for n := range 5000 {
			tracker.Push(new(event(n)))
		}
		if !strings.Contains(fmt.Sprint(tracker.Err()), what) {
			t.Errorf("%s: got %v", what, tracker.Err())
		}
	}
}
