package workloads

import (
	"context"
	"errors"
	"fmt"

	"github.com/usbproof/usbproof/usb"
)

// reportsAroundSuspend is enough for the trace to show that the endpoint delivers steadily.
const reportsAroundSuspend = 20

// SuspendAndResume makes traffic, has the host suspend and wake the device, and makes it again. It reads the
// interrupt endpoint, or else the bulk one, or else the device descriptor. Setup is not repeated, because a
// device has to keep its state.
func (p *Plan) SuspendAndResume(descriptors usb.Descriptors) *Workload {
	w := p.Control.workload(readDeviceDescriptor)
	for _, e := range []*Endpoints{p.Bulk, p.Interrupt} {
		if e != nil && e.In != 0 && (!e.Optional || e.Source().fits(descriptors)) {
			brief := *e
			brief.Count, brief.Duration = reportsAroundSuspend, 0
			w = brief.Source()
		}
	}
	traffic := w.drive
	w.Count, w.Duration = reportsAroundSuspend, 0
	w.drive = func(ctx context.Context, r *run) error {
		return r.aroundSuspend(ctx, func() error { return traffic(ctx, r) })
	}
	return w
}

func (r *run) aroundSuspend(ctx context.Context, traffic func() error) error {
	if err := traffic(); err != nil {
		return during("before the suspend", err)
	}
	r.claimed = nil
	if err := r.within(ctx, managementTimeout, r.device.SuspendAndResume); errors.Is(err, ErrGone) {
		return blame("suspend and resume", err)
	} else if err != nil {
		// It is the host that suspends, so not even a timeout is held against the device.
		return fmt.Errorf("suspend and resume: %w", err)
	}
	err := r.claim(ctx)
	if err == nil {
		err = traffic()
	}
	return during("after the resume", err)
}
