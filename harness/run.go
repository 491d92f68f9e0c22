package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"sync"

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
	// Serve, if not nil, takes the place of the worker, the suites and the steps of one device. It is
	// given the connections that a worker would inherit, and must not block. usbspec.Run uses it.
	Serve func(orders, link io.ReadWriteCloser)
	// Device, if set, names the only device of the bench to run.
	Device string
	// Tool names the program and its version in the reports.
	Tool string
	// Rules and Suites, if set, replace those of each device.
	Rules, Suites []string
	// Focus is a regular expression that the name of a spec must match for it to run, and Label a Ginkgo label filter.
	Focus, Label string
	// Seed decides the random choices of the specs. Zero picks one.
	Seed uint32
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
	journalMu  sync.Mutex
}

// Run runs a bench, one device after another, and writes the reports. Cancelling
// ctx interrupts it, and the reports are still written.
//
// What goes wrong with a device or the rig is in the report. An error means that
// the input was bad, or that the run folder could not be written.
func Run(ctx context.Context, options Options) (*verdict.Report, error) {
	text, inputErr := yamldoc.ReadFile(options.Bench)
	options.Seed = cmp.Or(options.Seed, 1+rand.Uint32N(999_999))
	hostname, _ := os.Hostname() // It is only a label.
	// The folder comes first, so that not even a bad bench file leaves an earlier run's reports in place.
	folder, err := runfolder.Create(options.Out, runfolder.Start{
		Tool: options.Tool, Host: hostname, OS: runtime.GOOS, Simulated: options.Host.Simulated(),
		Seed: options.Seed, BenchFile: options.Bench, Bench: text,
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
	r.journalMu.Lock()
	defer r.journalMu.Unlock()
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
	if len(r.Worker) == 0 && r.Serve == nil {
		return nil, errors.New("the options name no worker")
	}
	if r.System && r.Host.CaptureExtension() != (windowsHost{}).CaptureExtension() {
		return nil, errors.New("--system needs the ETW capture of a real device on Windows")
	}
	devices, err := r.selectDevices(text)
	if err != nil {
		return nil, err
	}
	plans := make([]runfolder.Plan, len(devices))
	for i, d := range devices {
		if len(r.Rules) > 0 {
			d.rules = r.Rules
		}
		set, err := rules.Load(d.rules...)
		if err != nil {
			return nil, err
		}
		d.capture.PayloadBytes = largerPayload(d.capture.PayloadBytes, set.PayloadBytes())
		d.capture.ETW.System = d.capture.ETW.System || r.System
		plans[i] = runfolder.Plan{Suites: d.promised, Rules: set.Sources()}
	}
	for i, d := range devices {
		r.append(runfolder.Entry{Device: d.name, Plan: &plans[i]})
	}
	return devices, nil
}

func largerPayload(a, b int) int {
	if a == AllPayload || b == AllPayload {
		return AllPayload
	}
	return max(a, b)
}
