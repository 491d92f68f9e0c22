package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strings"

	"github.com/usbproof/usbproof/internal/gate"
	"github.com/usbproof/usbproof/internal/runfolder"
	"github.com/usbproof/usbproof/internal/yamldoc"
	"github.com/usbproof/usbproof/rules"
	"github.com/usbproof/usbproof/verdict"
)

// Options say what to run, and where.
type Options struct {
	// Bench is the path of the bench file, and Out that of the run folder.
	Bench, Out string
	Host       Host
	// Worker is the command line of a process that calls usbspec.Serve.
	Worker []string
	// Tool names the program and its version in the reports.
	Tool string
	// Rules and Suites, if set, replace those of each device.
	Rules, Suites []string
	// Focus is a regular expression that the name of a spec must match for it to run.
	Focus string
	// System also records the host's own activity, which only Windows can.
	System bool
	// Progress may be nil.
	Progress io.Writer
}

// runner is a run under way.
type runner struct {
	Options
	folder   *runfolder.Folder
	progress *progress
	// journalErr is the first failure to write the journal.
	journalErr error
}

// Run runs a bench, one device after another, and writes the reports. Cancelling
// ctx interrupts it, and the reports are still written.
//
// What goes wrong with a device or the rig is in the report. An error means that
// the input was bad, or that the run folder could not be written.
func Run(ctx context.Context, options Options) (*verdict.Report, error) {
	text, inputErr := yamldoc.ReadFile(options.Bench)
	hostname, _ := os.Hostname() // It is only a label.
	// The folder comes first, so that not even a bad bench file leaves an earlier run's reports in place.
	folder, err := runfolder.Create(options.Out, runfolder.Start{
		Tool: options.Tool, Host: hostname, OS: runtime.GOOS, Simulated: options.Host.Simulated(),
		BenchFile: options.Bench, Bench: text,
	})
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	r := &runner{Options: options, folder: folder, progress: newProgress(options.Progress)}
	var devices []*benchDevice
	if inputErr == nil {
		devices, inputErr = r.plan(text)
	}
	if inputErr != nil {
		r.append(runfolder.Entry{Problem: problemOf(inputErr)})
	}
	for _, d := range devices {
		if ctx.Err() != nil {
			r.append(runfolder.Entry{Device: d.name, Problem: problemOf(fmt.Errorf("not run: %w", interruption(ctx)))})
		} else if r.journalErr == nil {
			(&attempt{runner: r, device: d, number: 1}).run(ctx)
		}
	}
	// A journal with a hole in it must not read as whole.
	if r.journalErr == nil {
		r.append(runfolder.Entry{End: true})
	}
	report, err := gate.Publish(options.Out)
	r.fileFailures(devices, report)
	return report, errors.Join(inputErr, r.journalErr, err)
}

func (r *runner) append(e runfolder.Entry) {
	if err := r.folder.Append(e); r.journalErr == nil {
		r.journalErr = err
	}
}

func problemOf(err error) *runfolder.Problem {
	var p *problem
	if errors.As(err, &p) {
		return (*runfolder.Problem)(p)
	}
	message, detail, _ := strings.Cut(err.Error(), "\n")
	return &runfolder.Problem{Message: message, Detail: detail}
}

// plan loads every input, and journals what is to be done, before any device is touched.
func (r *runner) plan(text string) ([]*benchDevice, error) {
	if err := r.checkOptions(); err != nil {
		return nil, err
	}
	devices, err := parseBench(r.Bench, text)
	if err != nil {
		return nil, err
	}
	plans := make([]runfolder.Plan, len(devices))
	for i, d := range devices {
		if len(r.Rules) > 0 {
			d.rules = r.Rules
		}
		if len(r.Suites) > 0 {
			d.suites = inRunningOrder(r.Suites)
		}
		set, err := rules.Load(d.rules...)
		if err != nil {
			return nil, err
		}
		d.capture.PayloadBytes = largerPayload(d.capture.PayloadBytes, set.PayloadBytes())
		d.capture.ETW.System = d.capture.ETW.System || r.System
		plans[i] = runfolder.Plan{Suites: d.suites, Rules: set.Sources()}
		if r.Focus != "" {
			// A focus promises single specs, which the worker lists, and no suite as a whole.
			plans[i].Suites = []string{}
		}
	}
	for i, d := range devices {
		r.append(runfolder.Entry{Device: d.name, Plan: &plans[i]})
	}
	return devices, nil
}

func (o *Options) checkOptions() error {
	if len(o.Worker) == 0 {
		return errors.New("the options name no worker")
	}
	if o.System && o.Host.CaptureExtension() != (windowsHost{}).CaptureExtension() {
		return errors.New("--system needs the ETW capture of a real device on Windows")
	}
	if _, err := regexp.Compile(o.Focus); err != nil {
		return fmt.Errorf("--focus: %w", err)
	}
	for _, suite := range o.Suites {
		if len(inRunningOrder([]string{suite})) == 0 {
			return fmt.Errorf("--suite: there is no suite %q; the suites are %s", suite, strings.Join(suiteNames, ", "))
		}
	}
	return nil
}

func largerPayload(a, b int) int {
	if a == AllPayload || b == AllPayload {
		return AllPayload
	}
	return max(a, b)
}
