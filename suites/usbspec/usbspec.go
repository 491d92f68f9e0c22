// Package usbspec is what a Ginkgo spec uses to drive the device under test, and
// to look at the trace of what it did. Importing it registers no spec.
//
// A failed assertion is held against the device. A panic, or a call of
// Inconclusive, is held against the rig. A test binary calls Run; see
// examples/team for a whole module.
package usbspec

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"

	"github.com/onsi/ginkgo/v2"

	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/workloads"
)

// Workloads returns the traffic that the bench file allows on the device.
func Workloads() *workloads.Plan { return &running().client.Job.Workloads }

// Attached returns what the host knows of the device.
func Attached() trace.Attached { return running().client.Job.Device }

// Device returns the opened device, for what a Session does not offer. Do not close it.
func Device() workloads.Device { return running().device }

// Random returns a source that depends only on the run's seed and the spec's name.
func Random() *rand.Rand {
	s := running()
	if s.spec.random == nil {
		name := fnv.New64()
		_, _ = name.Write([]byte(ginkgo.CurrentSpecReport().FullText())) // A hash takes everything.
		s.spec.random = rand.New(rand.NewPCG(uint64(s.client.Job.Seed), name.Sum64()))
	}
	return s.spec.random
}

// Note sets what the report says of the spec if it passes.
func Note(format string, args ...any) { running().spec.note = fmt.Sprintf(format, args...) }

// Drive runs a workload as a phase that has the spec's name, and asserts that
// the device had no fault. A nil workload skips the spec, which needs the given
// key of the bench file.
func Drive(w *workloads.Workload, needs string) {
	ginkgo.GinkgoHelper()
	if w == nil {
		ginkgo.Skip("the bench file has no " + needs)
	}
	s := usable()
	w.Seed = Random().Uint64()
	totals, err := w.Run(s.ctx, s.device, ginkgo.CurrentSpecReport().LeafNodeText, s)
	s.spec.add(totals)
	s.settle(err)
}

// Inconclusive ends the spec without a verdict on the device.
func Inconclusive(reason string) {
	ginkgo.GinkgoHelper()
	running().spec.inconclusive = true
	ginkgo.Fail(reason)
}

func running() *job {
	if current == nil {
		panic("usbspec has no device: call it inside a spec, and start the suite with usbspec.Run")
	}
	return current
}

// usable ends the spec if the device cannot be driven any more.
func usable() *job {
	ginkgo.GinkgoHelper()
	s := running()
	if s.lost != nil {
		Inconclusive("not run: " + s.lost.Error())
	} else if s.ctx.Err() != nil {
		Inconclusive("not run: " + s.stopReason())
	}
	return s
}

// settle ends the spec after an error, in the way that fits whose fault it is.
func (s *job) settle(err error) {
	ginkgo.GinkgoHelper()
	if errors.Is(err, workloads.ErrGone) {
		s.lost = workloads.ErrGone
	}
	var fault *workloads.Fault
	switch {
	case errors.As(err, &fault):
		s.spec.wedged = s.spec.wedged || fault.Lasting()
		ginkgo.Fail(fault.Error())
	case errors.Is(err, errors.ErrUnsupported):
		ginkgo.Skip(err.Error())
	case err != nil:
		Inconclusive(err.Error())
	}
}
