package harness

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/usbproof/usbproof/internal/runfolder"
	"github.com/usbproof/usbproof/internal/worker"
	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/verdict"
)

const (
	// stopGrace is how long an interrupted worker has for its teardown. CI systems wait not much longer.
	stopGrace = 3 * time.Second
	// cancelledAtStop covers the request in flight, and that of the teardown.
	cancelledAtStop = 2
)

// supervisor follows one worker.
type supervisor struct {
	*attempt
	process *process
	// spec is the one under way, or "".
	spec string
	// accounted is set once a spec has run, or the journal says why none has.
	accounted bool
}

// supervise runs the specs in a worker, and returns what went wrong with that.
func (a *attempt) supervise(ctx context.Context, device trace.Attached) error {
	link, err := a.Host.Link(device)
	if err != nil {
		return fmt.Errorf("reach the device: %w", err)
	}
	if link != nil {
		defer link.Close()
	}
	log := runfolder.LogName(a.device.name, a.number)
	p, err := startProcess(a.Worker, a.folder.Path(log), link)
	if err != nil {
		a.journal(runfolder.Entry{Log: log})
		return fmt.Errorf("start the worker: %w", err)
	}
	defer p.abandon()
	defer a.progress.endSpecs()
	a.journal(runfolder.Entry{WorkerPID: p.cmd.Process.Pid, Log: log})
	p.order(worker.Order{Job: &worker.Job{Device: device, Workloads: a.device.workloads, Suites: a.device.suites, Focus: a.Focus}})
	s := &supervisor{attempt: a, process: p}
	if err = s.follow(ctx); err != nil {
		_ = s.mark(trace.Mark{Kind: trace.MarkAbandon}) // If this fails so does the capture's closing, which is reported.
	}
	return err
}

func (s *supervisor) follow(ctx context.Context) error {
	watchdog := time.NewTimer(s.device.watchdog)
	defer watchdog.Stop()
	interrupted := ctx.Done()
	var graceOver <-chan time.Time
	for {
		select {
		case report, open := <-s.process.reports:
			switch {
			case !open:
				return s.lost(fmt.Sprintf("the worker crashed%s: %s", s.during(), s.process.awaitExit()))
			case report.Done:
				return s.done()
			}
			if err := s.take(report); err != nil {
				return err
			}
			watchdog.Reset(s.device.watchdog)
		case <-watchdog.C:
			return s.lost(fmt.Sprintf("the worker hung%s, and was killed after %s of silence", s.during(), s.device.watchdog))
		case <-interrupted:
			interrupted, graceOver = nil, time.After(stopGrace)
			if err := s.stop(ctx); err != nil {
				return err
			}
		case <-graceOver:
			return fmt.Errorf("the worker did not stop%s, and was killed; the device may need to be plugged in again", s.during())
		}
	}
}

func (s *supervisor) during() string {
	if s.spec == "" {
		return ""
	}
	return " in " + s.spec
}

func (s *supervisor) lost(message string) error {
	return &problem{Message: message, Detail: s.process.logTail()}
}

func (s *supervisor) done() error {
	s.process.awaitExit()
	// Without a focus the plan promises each suite, and the gate holds the run to that.
	if !s.accounted && s.Focus != "" {
		return errors.New("no spec ran: the bench file has no workload for those that --focus selects")
	}
	return nil
}

func (s *supervisor) stop(ctx context.Context) error {
	s.complain(interruption(ctx))
	s.accounted = true
	// A request that we withdraw must not read as one that the device left unanswered.
	withdrawn := &trace.Expectation{Count: cancelledAtStop, Status: trace.Cancelled}
	err := errors.Join(s.mark(trace.Mark{Kind: trace.MarkAbandon}), s.mark(trace.Mark{Kind: trace.MarkExpect, Expect: withdrawn}))
	s.process.order(worker.Order{Stop: true})
	return err
}

func (s *supervisor) mark(m trace.Mark) error {
	if err := s.recorder.Mark(m); err != nil {
		return fmt.Errorf("the capture failed%s: %w", s.during(), err)
	}
	return nil
}

func (s *supervisor) take(report worker.Report) error {
	switch {
	case report.Specs != nil:
		s.journal(runfolder.Entry{Specs: report.Specs})
		s.progress.beginSpecs(s.device.name, len(report.Specs))
	case report.Started != nil:
		s.spec = report.Started.Name
		s.progress.started(s.spec)
	case report.Mark != nil:
		if err := s.mark(*report.Mark); err != nil {
			return err
		}
		s.process.order(worker.Order{Marked: true})
	case report.Progress != nil:
		s.progress.advanced(*report.Progress)
	case report.Result != nil:
		result := report.Result
		result.Device, result.Attempt = s.device.name, s.number
		s.spec, s.accounted = "", s.accounted || result.Outcome != verdict.Skipped
		s.journal(runfolder.Entry{Result: result})
		s.progress.ended(*result)
	case report.Problem != nil:
		s.accounted = true
		s.complain((*problem)(report.Problem))
	}
	return nil
}
