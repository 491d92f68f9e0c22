package gate

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/usbproof/usbproof/internal/quantity"
	"github.com/usbproof/usbproof/rules"
	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/tracefile"
	"github.com/usbproof/usbproof/verdict"
)

func judgeFile(path string, options Options, report *verdict.Report) error {
	if len(options.Rules) == 0 {
		options.Rules = []string{rules.Standard}
	}
	set, err := rules.Load(options.Rules...)
	if err != nil {
		return err
	}
	var selection rules.Selection
	if options.Device != "" {
		if selection.Device, err = rules.ParseTarget(options.Device); err != nil {
			return fmt.Errorf("--device: %w", err)
		}
	}
	j, err := judgeCapture(filepath.Dir(path), []string{filepath.Base(path)}, set, selection)
	if err != nil {
		return err
	}
	if date, ok := j.summary.Start.Date(); ok {
		report.Started = date
	}
	j.addTo(report)
	return nil
}

// Track passes the files of one trace through an observer.
func Track(o trace.Observer, paths ...string) (*trace.Summary, error) {
	var parts []io.Reader
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
		parts = append(parts, f)
	}
	reader, err := tracefile.NewReader(io.MultiReader(parts...))
	var summary *trace.Summary
	if err == nil {
		summary, err = reader.Track(o)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", paths[0], err)
	}
	return summary, nil
}

// judgement is what one trace adds to a report.
type judgement struct {
	files   []string
	summary *trace.Summary
	results []verdict.Result
	devices []verdict.Device
	notes   []string
}

func judgeCapture(dir string, files []string, set *rules.Set, selection rules.Selection) (*judgement, error) {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = filepath.Join(dir, filepath.FromSlash(file))
	}
	checker := set.NewChecker()
	summary, err := Track(checker, paths...)
	if err != nil {
		return nil, err
	}
	j := &judgement{files: files, summary: summary}
	j.results, j.devices = checker.Results(summary, selection)
	for i := range j.devices {
		j.devices[i].RulesSHA256 = fingerprint(set)
	}
	j.results = append(j.results, j.soundness(selection))
	for i := range j.results {
		j.results[i].Captures = files
	}
	j.noteBlindSpots(selection)
	return j, nil
}

func (j *judgement) addTo(report *verdict.Report) {
	s := j.summary
	report.Simulated = report.Simulated || s.Simulated
	report.Results, report.Devices, report.Notes = append(report.Results, j.results...), append(report.Devices, j.devices...), append(report.Notes, j.notes...)
	report.Captures = append(report.Captures, verdict.Capture{File: j.files[0], Duration: s.End.Sub(s.Start), Dropped: s.Lost, Totals: s.Totals})
}

// soundness says whether the capture is whole, and has anything to pass a device on.
func (j *judgement) soundness(selection rules.Selection) verdict.Result {
	s := j.summary
	var flaws []string
	if s.Cut != "" {
		flaws = append(flaws, s.Cut+", and is judged as far as it goes")
	}
	if (s.Run || selection.Name != "") && !s.Closed {
		flaws = append(flaws, "the capture has no closing record, so its recording did not finish")
	}
	if s.Abandoned && !s.EndsEarly() {
		flaws = append(flaws, "the run stopped before its workloads had finished")
	}
	if s.Lost > 0 {
		flaws = append(flaws, fmt.Sprintf("the recorder dropped %s", quantity.Count(s.Lost, "event")))
	}
	if s.UncountedLosses > 0 {
		flaws = append(flaws, fmt.Sprintf("events are missing in %s, first before frame %d", quantity.Count(s.UncountedLosses, "place"), s.FirstLossFrame))
	}
	if s.Undecodable > 0 {
		flaws = append(flaws, fmt.Sprintf("%s could not be decoded (%s)", quantity.Count(s.Undecodable, "record"), s.UndecodableWhy))
	}
	answered := 0
	for _, d := range j.devices {
		answered += d.Answered
	}
	if answered == 0 {
		flaws = append(flaws, "no transfer was answered by "+cmp.Or(selection.Device.String(), "a device that the rules are for"))
	}
	r := verdict.Result{
		Name: "capture", Device: selection.Name, Kind: verdict.Rig, Outcome: verdict.Pass, Examined: int(s.Totals.Events),
		Message: fmt.Sprintf("%s over %s, with no sign of loss", quantity.Count(int(s.Totals.Events), "record"), quantity.Time(s.End.Sub(s.Start))),
	}
	if len(flaws) > 0 {
		r.Outcome, r.Message = verdict.Inconclusive, strings.Join(flaws, "; ")
	}
	return r
}

func (j *judgement) noteBlindSpots(selection rules.Selection) {
	var unseen, unnamed []string
	for _, d := range j.summary.Devices {
		if selection.Device.Picks(d) && d.Completed > 0 {
			if !d.EventsVisible {
				unseen = append(unseen, d.Name())
			}
			if d.Descriptor == nil {
				unnamed = append(unnamed, d.Name())
			}
		}
	}
	if len(unseen) > 0 {
		j.notes = append(j.notes, "Bus events were not visible for "+strings.Join(unseen, ", ")+": the capture lacks the hub's traffic.")
	}
	if len(unnamed) > 0 && selection.Name == "" {
		j.notes = append(j.notes, "The capture lacks the device descriptor of "+strings.Join(unnamed, ", ")+". --device binds a rule file to such a device.")
	}
	if n := j.summary.ClockSteps; n > 0 {
		j.notes = append(j.notes, fmt.Sprintf("The host's clock was stepped (%s), and timing across that is not judged.", quantity.Count(n, "time")))
	}
}
