package lab_test

import (
	"sync"
	"testing"

	"github.com/usbproof/usbproof/internal/lab/device"
	"github.com/usbproof/usbproof/verdict"
)

func TestSimulatedHealthy(t *testing.T) {
	checkHealthy(t, demo(t), true)
	checkHealthyDAQ(t, demo(t, "--bench", daqBench))
}

func TestSimulatedFaults(t *testing.T) {
	// A demo mostly waits, so more of them can run at once than there are processors.
	const atOnce = 6
	var running sync.WaitGroup
	slots := make(chan struct{}, atOnce)
	start := func(name string, fault device.Fault, want symptom, arguments ...string) {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(name, func(t *testing.T) {
				o := demo(t, append(arguments, "--fault", string(fault))...)
				// The rule speaks only for an endpoint that was steady before the suspend, which on a
				// busy machine it may not be. The guest's clock knows no such thing, so it is required there.
				if fault == device.ResumeDead && o.result("resumes").Outcome != verdict.Fail {
					want.failures = []string{"suspend-resume"}
				}
				want.check(t, o)
			})
		})
	}
	for fault, want := range symptoms {
		start(string(fault), fault, want)
	}
	for fault, want := range daqSymptoms {
		start("daq-"+string(fault), fault, want, "--bench", daqBench)
	}
	running.Wait()
}
