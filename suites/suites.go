// Package suites holds the built-in Ginkgo specs. Importing it registers none.
package suites

import (
	"github.com/onsi/ginkgo/v2"

	"github.com/usbproof/usbproof/internal/worker"
	"github.com/usbproof/usbproof/suites/usbspec"
	"github.com/usbproof/usbproof/workloads"
)

// Register adds the built-in specs to Ginkgo, for usbspec.Serve to run.
func Register() {
	// Ginkgo would shuffle the suites, and two runs of one bench should be alike.
	ginkgo.Describe("built-in", ginkgo.Ordered, ginkgo.ContinueOnFailure, func() {
		ginkgo.Describe(worker.ControlSuite, func() {
			directions(worker.ControlSuite, func(p *workloads.Plan) traffic { return &p.Control })
		})
		ginkgo.Describe(worker.BulkSuite, func() {
			directions(worker.BulkSuite, func(p *workloads.Plan) traffic { return p.Bulk })
			ginkgo.It("bulk-halt", func() {
				usbspec.Drive(usbspec.Workloads().Bulk.HaltAndClear(), "workloads.bulk.halt: true")
			})
		})
		ginkgo.Describe(worker.InterruptSuite, func() {
			directions(worker.InterruptSuite, func(p *workloads.Plan) traffic { return p.Interrupt })
		})
		ginkgo.Describe(worker.IsochronousSuite, func() {
			directions(worker.IsochronousSuite, func(p *workloads.Plan) traffic { return p.Isochronous })
		})
		ginkgo.Describe(worker.PowerSuite, func() {
			ginkgo.It("suspend-resume", func() {
				usbspec.Drive(usbspec.Workloads().Interrupt.SuspendAndResume(), "workloads.interrupt.in")
			})
		})
	})
}

// traffic is what every transfer type offers.
type traffic interface {
	Source() *workloads.Workload
	Sink() *workloads.Workload
	Echo() *workloads.Workload
}

// directions registers the three specs that every transfer type has.
func directions(suite string, of func(*workloads.Plan) traffic) {
	ginkgo.It(suite+"-in", func() {
		usbspec.Drive(of(usbspec.Workloads()).Source(), "workloads."+suite+".in")
	})
	ginkgo.It(suite+"-out", func() {
		usbspec.Drive(of(usbspec.Workloads()).Sink(), "workloads."+suite+".out")
	})
	ginkgo.It(suite+"-loopback", func() {
		usbspec.Drive(of(usbspec.Workloads()).Echo(), "workloads."+suite+".loopback")
	})
}
