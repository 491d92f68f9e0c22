package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/usbproof/usbproof/harness"
	"github.com/usbproof/usbproof/internal/safetext"
	"github.com/usbproof/usbproof/workloads/libusb"
)

func newDoctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Try what a run needs of this machine, and say how to get what is missing",
		Long:  "Try what a run needs of this machine, and say how to get what is missing. It touches no device, and exits with 3 if a run could not work.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (missing error) {
			for _, p := range append(harness.Probes(cmd.Context()), harness.Probe{Name: "libusb", Run: libusb.Version}) {
				outcome := "ok"
				found, err := p.Run()
				if err != nil && p.Optional {
					outcome, found = "warning", err.Error()
				} else if err != nil {
					outcome, found, missing = "MISSING", err.Error(), exitInconclusive
				}
				fmt.Fprintf(cmd.OutOrStdout(), "%-8s %-14s %s\n", outcome, p.Name, safetext.Line(found))
			}
			return missing
		},
	}
}
