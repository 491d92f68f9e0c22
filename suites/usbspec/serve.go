package usbspec

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"

	"github.com/usbproof/usbproof/internal/childpipe"
	"github.com/usbproof/usbproof/internal/runfolder"
	"github.com/usbproof/usbproof/internal/worker"
	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/workloads"
)

const (
	description = "usbproof"
	// orphanGrace is how long a worker whose supervisor has gone may take to give the device back.
	orphanGrace = 5 * time.Second
	// noTimeout replaces Ginkgo's hour. Deadlines are the supervisor's job.
	noTimeout = 10 * 365 * 24 * time.Hour
)

// Opener opens the device. The link is the connection that the harness's host gave, or nil.
type Opener func(device trace.Attached, link io.ReadWriteCloser) (workloads.Device, error)

// session is the one job of this process.
type session struct {
	// ctx is kept here because Ginkgo calls the specs.
	ctx     context.Context
	client  *worker.Client
	device  workloads.Device
	planned []runfolder.Spec
	gone    bool
	spec    specState
}

// current is global because Ginkgo is.
var current *session

// Serve makes this process a worker of the harness that started it, and runs
// the registered specs that it asks for. Like Ginkgo, it works once per process.
func Serve(ctx context.Context, open Opener) error {
	pipes, err := childpipe.Inherited()
	if err != nil {
		return fmt.Errorf("a worker is started by usbproof run, not by hand: %w", err)
	}
	client, ctx, err := worker.Connect(ctx, pipes[0])
	if err != nil {
		return err
	}
	go func() {
		<-client.Orphaned()
		time.Sleep(orphanGrace)
		os.Exit(1)
	}()
	var link io.ReadWriteCloser
	if len(pipes) > 1 {
		link = pipes[1]
	}
	current = &session{ctx: ctx, client: client}
	if err := current.run(open, link); err != nil {
		current.send(worker.Report{Problem: &runfolder.Problem{Message: strings.ReplaceAll(err.Error(), "\n", "; ")}})
	}
	return client.Send(worker.Report{Done: true})
}

func (s *session) send(report worker.Report) {
	_ = s.client.Send(report) // A broken pipe ends the context.
}

func (s *session) stopReason() string { return context.Cause(s.ctx).Error() }

func (s *session) run(open Opener, link io.ReadWriteCloser) error {
	gomega.RegisterFailHandler(ginkgo.Fail)
	suite, reporter := ginkgo.GinkgoConfiguration()
	suite.Timeout, suite.RandomSeed = noTimeout, 1
	reporter.NoColor, reporter.Verbose, reporter.SilenceSkips = true, true, true

	var err error
	if suite.FocusStrings, err = s.choose(ginkgo.PreviewSpecs(description, suite, reporter).SpecReports); err != nil {
		return err
	}
	s.send(worker.Report{Specs: s.planned})
	if s.device, err = open(s.client.Job.Device, link); err != nil {
		return err
	}
	// These come after the preview, which forgets nodes that are in no container.
	ginkgo.ReportBeforeEach(s.started)
	ginkgo.ReportAfterEach(s.ended)
	ginkgo.RunSpecs(resultsAreSent{}, description, suite, reporter)
	if err := s.device.Close(); err != nil && !s.gone {
		return fmt.Errorf("give the device back: %w", err)
	}
	return nil
}

// resultsAreSent stands in for a testing.T. The supervisor has each result already.
type resultsAreSent struct{}

func (resultsAreSent) Fail() {}

// choose plans the specs of the job, and returns the patterns that make Ginkgo run just those.
func (s *session) choose(all types.SpecReports) ([]string, error) {
	job := s.client.Job
	focus, err := regexp.Compile(job.Focus)
	if err != nil {
		return nil, err
	}
	var patterns, offered []string
	for _, report := range all.WithLeafNodeType(types.NodeTypeIt) {
		spec := specOf(report)
		if !slices.Contains(job.Suites, spec.Suite) {
			continue
		}
		if offered = append(offered, spec.Name); focus.MatchString(spec.Name) {
			s.planned = append(s.planned, spec)
			patterns = append(patterns, "^"+regexp.QuoteMeta(description+" "+report.FullText())+"$")
		}
	}
	switch {
	case len(offered) == 0:
		return nil, fmt.Errorf("no spec is selected: the worker has none in the suites %s", strings.Join(job.Suites, ", "))
	case len(patterns) == 0:
		return nil, fmt.Errorf("no spec is selected: --focus %q matches none of %s", job.Focus, strings.Join(offered, ", "))
	}
	return patterns, nil
}
