package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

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
