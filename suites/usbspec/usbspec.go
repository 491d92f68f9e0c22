// Package usbspec is what a Ginkgo spec uses to drive the device under test.
// Importing it registers no spec.
//
// A spec's suite is the text of its innermost container, and its name the text
// of its It. A failed assertion is held against the device. A panic, or a call
// of Inconclusive, is held against the rig.
package usbspec

import (
	"errors"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/usbproof/usbproof/workloads"
)

// Workloads returns the traffic that the bench file allows on the device.
func Workloads() *workloads.Plan { return &current.client.Job.Workloads }

// Drive runs a workload as a phase that has the spec's name, and asserts that
// the device had no fault. A nil workload skips the spec, which needs the given
// key of the bench file.
func Drive(w *workloads.Workload, needs string) {
	ginkgo.GinkgoHelper()
	if w == nil {
		ginkgo.Skip("the bench file has no " + needs)
	}
	s := current
	if s.gone {
		Inconclusive("not run: " + workloads.ErrGone.Error())
	} else if s.ctx.Err() != nil {
		Inconclusive("not run: " + s.stopReason())
	}
	totals, err := w.Run(s.ctx, s.device, ginkgo.CurrentSpecReport().LeafNodeText, s.client)
	s.spec.totals, s.gone = totals, errors.Is(err, workloads.ErrGone)
	var fault *workloads.Fault
	if errors.Is(err, errors.ErrUnsupported) && !errors.As(err, &fault) {
		ginkgo.Skip(err.Error())
	} else if err != nil && !errors.As(err, &fault) {
		Inconclusive(err.Error())
	}
	gomega.Expect(fault).To(beNoFault{})
}

// Inconclusive ends the spec without a verdict on the device.
func Inconclusive(reason string) {
	ginkgo.GinkgoHelper()
	current.spec.inconclusive = true
	ginkgo.Fail(reason)
}

// beNoFault fails with the fault's own line, where Succeed would dump its fields.
type beNoFault struct{}

var _ types.GomegaMatcher = beNoFault{}

func (beNoFault) Match(actual any) (bool, error) { return actual.(*workloads.Fault) == nil, nil }

func (beNoFault) FailureMessage(actual any) string { return actual.(*workloads.Fault).Error() }

func (beNoFault) NegatedFailureMessage(any) string { return "the device had no fault" }
