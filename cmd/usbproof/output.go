package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/usbproof/usbproof/internal/gate"
	"github.com/usbproof/usbproof/internal/runfolder"
	"github.com/usbproof/usbproof/internal/safetext"
	"github.com/usbproof/usbproof/reports"
	"github.com/usbproof/usbproof/verdict"
)

// finish prints the report of a run, and returns its exit code.
func finish(cmd *cobra.Command, report *verdict.Report, dir string) error {
	if err := printReport(cmd, report); err != nil {
		return err
	}
	cmd.PrintErrln(safetext.Line(fmt.Sprintf("Reports: %s, %s", filepath.Join(dir, runfolder.JUnitFile), filepath.Join(dir, runfolder.ResultFile))))
	return exitFor(report.Verdict)
}

// deliver writes any JUnit file, shows the report and returns its exit code. The
// file is written after an error too, so that no earlier one is taken for it.
func deliver(report *verdict.Report, err error, junit, input string, show func() error) error {
	if err != nil {
		report = gate.Unreadable(err)
	}
	if junit != "" {
		err = errors.Join(err, gate.WriteJUnit(junit, report, input))
	}
	if err == nil {
		err = show()
	}
	if err != nil {
		return err
	}
	return exitFor(report.Verdict)
}

func printReport(cmd *cobra.Command, report *verdict.Report) error {
	var style reports.Style
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil {
		style = reports.Style{Width: width, Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	}
	return reports.Terminal(cmd.OutOrStdout(), report, style)
}

func exitFor(v verdict.Outcome) error {
	switch v {
	case verdict.Pass:
		return nil
	case verdict.Fail:
		return exitFail
	default:
		return exitInconclusive
	}
}
