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
		Use:     "check FILE...|RUN",
		Short:   "Judge a capture file or a run folder by rules",
		Long:    "Judge a capture by builtin:standard, or a run folder by the rules that it ran with.\n\n" + inputHelp,
		Example: "  usbproof check mouse.pcapng\n  usbproof check mouse.pcapng --rules mouse.rules.yaml --junit junit.xml\n  usbproof check usbproof-run",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Progress = cmd.ErrOrStderr()
			report, err := gate.Check(options, args...)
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
