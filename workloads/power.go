package workloads

import (
	"context"
	"errors"
	"fmt"
)

// reportsAroundSuspend is enough for the trace to show that the endpoint delivers steadily.
const reportsAroundSuspend = 20

// SuspendAndResume reads from In, has the host suspend and wake the device, and
// reads again. Setup is not repeated, because a device has to keep its state.
func (e *Endpoints) SuspendAndResume() *Workload {
	if e == nil || e.In == 0 {
		return nil
	}
	return e.workload(e.suspendAndResume, e.In)
}

func (e *Endpoints) suspendAndResume(ctx context.Context, r *run) error {
	readReports := func() error {
		return e.readPattern(ctx, r, min(e.Depth, reportsAroundSuspend), func(queued int) bool { return queued < reportsAroundSuspend })
	}
	if err := readReports(); err != nil {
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
		err = readReports()
	}
	return during("after the resume", err)
}
