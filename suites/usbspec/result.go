package usbspec

import (
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/usbproof/usbproof/internal/runfolder"
	"github.com/usbproof/usbproof/internal/worker"
	"github.com/usbproof/usbproof/verdict"
	"github.com/usbproof/usbproof/workloads"
)

// specState is what Ginkgo's report of the running spec does not hold.
type specState struct {
	totals       workloads.Totals
	inconclusive bool
}

func specOf(report types.SpecReport) runfolder.Spec {
	spec := runfolder.Spec{Name: report.LeafNodeText}
	if containers := report.ContainerHierarchyTexts; len(containers) > 0 {
		spec.Suite = containers[len(containers)-1]
	}
	return spec
}

func (s *session) started(report types.SpecReport) {
	s.spec = specState{}
	if spec := specOf(report); slices.Contains(s.planned, spec) {
		s.send(worker.Report{Started: &spec})
	}
}

func (s *session) ended(report types.SpecReport) {
	if slices.Contains(s.planned, specOf(report)) {
		result := s.spec.result(report)
		s.send(worker.Report{Result: &result})
	}
}

func (s specState) result(report types.SpecReport) verdict.Result {
	spec := specOf(report)
	r := verdict.Result{
		Kind: verdict.Spec, Suite: spec.Suite, Name: spec.Name, Outcome: verdict.Inconclusive,
		Examined: s.totals.Transfers, Duration: report.RunTime,
	}
	r.Message, r.Detail, _ = strings.Cut(report.Failure.Message, "\n")
	switch {
	case report.State == types.SpecStatePassed && s.totals.Transfers == 0:
		r.Message = "the spec made no transfer"
	case report.State == types.SpecStatePassed:
		r.Outcome, r.Message = verdict.Pass, s.totals.String()
	case report.State == types.SpecStateFailed && !s.inconclusive:
		r.Outcome = verdict.Fail
	case report.State == types.SpecStatePanicked:
		r.Message, _, _ = strings.Cut("the spec panicked: "+report.Failure.ForwardedPanic, "\n")
		r.Detail = report.Failure.Location.FullStackTrace
	// Ginkgo also skips what it could not run. Only a spec that skips itself does not apply.
	case report.State == types.SpecStateSkipped && report.NumAttempts > 0 && r.Message != "":
		r.Outcome = verdict.Skipped
	case report.State == types.SpecStateInterrupted:
		r.Message, r.Detail = "the worker was interrupted", ""
	case r.Message == "":
		r.Message = "not run: the worker stopped before it"
	}
	return r
}
