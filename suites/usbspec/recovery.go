package usbspec

import (
	"context"
	"errors"
	"fmt"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/usb"
	"github.com/usbproof/usbproof/workloads"
)

const recoveryPhase = "recovery"

// recover follows a failed spec, so that one fault gives one failure. It resets a device that
// has stopped answering or has an endpoint stuck, and returns a sentence on what it did, if anything.
func (s *job) recover() string {
	if s.lost != nil || s.ctx.Err() != nil || s.Mark(trace.Mark{Kind: trace.MarkPhase, Name: recoveryPhase}) != nil {
		return ""
	}
	defer func() { _ = s.Mark(trace.Mark{Kind: trace.MarkPhaseEnd, Name: recoveryPhase}) }() // A broken pipe ends the context.
	silence := s.probe()
	if silence == nil && !s.spec.wedged {
		return ""
	}
	s.expect(trace.Expectation{Count: 1, Event: trace.Reset})
	err := s.finally("reset", s.device.Reset)
	if err == nil {
		err = s.probe()
	}
	switch {
	case err == nil:
		return "The device was reset, so that the next specs start afresh."
	case errors.Is(err, errors.ErrUnsupported) && silence == nil:
		return fmt.Sprintf("Later failures may follow from this one: %v.", err)
	}
	s.lost = fmt.Errorf("the device did not recover from an earlier failure: %w", err)
	return fmt.Sprintf("The device did not recover: %v.", err)
}

// probe may fail without that being one more finding.
func (s *job) probe() error {
	request := usb.ReadDescriptor(usb.DescriptorDevice, 0, usb.DeviceDescriptorSize)
	s.expect(trace.Expectation{Count: 1, Status: trace.Stall, Request: &request})
	s.expect(trace.Expectation{Count: 1, Status: trace.Cancelled, Request: &request})
	defer s.client.Progress(s.spec.totals)
	return workloads.Call(s.ctx, usb.MaxRequestTime, request.String(), func(ctx context.Context) error {
		_, err := s.device.Control(ctx, request, make([]byte, request.Length))
		return err
	})
}

func (s *job) expect(x trace.Expectation) {
	_ = s.Mark(trace.Mark{Kind: trace.MarkExpect, Expect: &x}) // A broken pipe ends the context.
}
