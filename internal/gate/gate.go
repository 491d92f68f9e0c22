// Package gate turns captures and run folders into results. A live run gets its
// verdict here too, from its files, so checking it again gives the same one.
package gate

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usbproof/usbproof/internal/runfolder"
	"github.com/usbproof/usbproof/reports"
	"github.com/usbproof/usbproof/rules"
	"github.com/usbproof/usbproof/verdict"
)

// Options say what to judge by.
type Options struct {
	// Rules replaces builtin:standard, or a run's own rules.
	Rules []string
	// Device is what rules.ParseTarget reads, or for a run also a name from its bench.
	Device string
	// Progress, if not nil, is told how a long capture is getting on.
	Progress io.Writer
}

// Check judges the files of a capture, or a run folder. An error means that the input cannot be read.
func Check(options Options, paths ...string) (*verdict.Report, error) {
	report := &verdict.Report{Schema: verdict.Schema, Devices: []verdict.Device{}, Captures: []verdict.Capture{}}
	var err error
	if len(paths) == 1 && isFolder(paths[0]) {
		err = judgeRun(paths[0], options, report)
	} else {
		err = judgeFiles(paths, options, report)
	}
	if err != nil {
		return nil, err
	}
	if report.Verdict = verdict.Overall(report.Results); report.Verdict == verdict.Inconclusive && !hasOutcome(report.Results, verdict.Inconclusive) {
		// A CI server must see an error too, and not only skips.
		report.Results = append(report.Results, verdict.Result{
			Name: "checks", Kind: verdict.Rig, Outcome: verdict.Inconclusive, Message: "nothing was checked: every spec and rule was skipped",
		})
	}
	return report, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func hasOutcome(results []verdict.Result, o verdict.Outcome) bool {
	return slices.ContainsFunc(results, func(r verdict.Result) bool { return r.Outcome == o })
}

// Unreadable is the report for input that could not be judged at all.
func Unreadable(err error) *verdict.Report {
	message, detail, _ := strings.Cut(err.Error(), "\n")
	return &verdict.Report{
		Schema: verdict.Schema, Verdict: verdict.Inconclusive, Devices: []verdict.Device{}, Captures: []verdict.Capture{},
		Results: []verdict.Result{{Name: "input", Kind: verdict.Rig, Outcome: verdict.Inconclusive, Message: message, Detail: detail}},
	}
}

// Publish judges a run folder and writes the reports into it.
func Publish(dir string) (*verdict.Report, error) {
	report, err := Check(Options{}, dir)
	if err != nil {
		report = Unreadable(err)
	}
	return report, errors.Join(err,
		WriteJUnit(filepath.Join(dir, runfolder.JUnitFile), report, dir),
		reports.WriteFile(filepath.Join(dir, runfolder.ResultFile), func(w io.Writer) error { return reports.JSON(w, report) }))
}

// WriteJUnit writes the report on a capture file or a run folder, with the captures attached from where they lie.
func WriteJUnit(file string, report *verdict.Report, input string) error {
	folder := input
	if !isFolder(input) {
		folder = filepath.Dir(input)
	}
	if here, err := os.Getwd(); err == nil && filepath.IsAbs(folder) {
		if relative, err := filepath.Rel(here, folder); err == nil && filepath.IsLocal(relative) {
			folder = relative
		}
	}
	return reports.WriteFile(file, func(w io.Writer) error { return reports.JUnit(w, report, filepath.ToSlash(folder)) })
}

func fingerprint(set *rules.Set) string {
	hash := sha256.New()
	for _, f := range set.Sources().Files {
		_, _ = fmt.Fprintf(hash, "%d\n%s", len(f.Text), f.Text) // A hash takes everything.
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
