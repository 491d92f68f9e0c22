package main

import (
	"github.com/spf13/cobra"

	"github.com/usbproof/usbproof/internal/gate"
	"github.com/usbproof/usbproof/reports"
)

func newCheckCommand() *cobra.Command {
	var options gate.Options
	var junit string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "check FILE|RUN",
		Short:   "Judge a capture file or a run folder by rules",
		Long:    "Judge a usbmon capture (pcap, pcapng or text, also gzipped) by builtin:standard, or a run folder by the rules that it ran with.",
		Example: "  usbproof check mouse.pcapng\n  usbproof check mouse.pcapng --rules mouse.rules.yaml --junit junit.xml\n  usbproof check usbproof-run",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := gate.Check(args[0], options)
			return deliver(report, err, junit, args[0], func() error {
				if asJSON {
					return reports.JSON(cmd.OutOrStdout(), report)
				}
				return printReport(cmd, report)
			})
		},
	}
	cmd.Flags().StringArrayVar(&options.Rules, "rules", nil, "rule `file` or built-in pack to judge by; may be repeated")
	cmd.Flags().StringVar(&options.Device, "device", "", "judge only this `device`: ids (0483:5740), bus.address (1.5), port (1-2) or bench name")
	cmd.Flags().StringVar(&junit, "junit", "", "also write a JUnit report to this `file`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}
