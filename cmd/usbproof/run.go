package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/usbproof/usbproof/harness"
)

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [BENCH]",
		Short: "Drive the devices of a bench file, and judge their traces",
		Long: "Run finds each device of the bench file (default bench.yaml), records its port,\n" +
			"runs the suites, checks the capture against the rules, and writes the reports.",
		Example: "  usbproof run\n  usbproof run rig/bench.yaml --suite bulk --out bulk-run",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			bench := "bench.yaml"
			if len(args) > 0 {
				bench = args[0]
			}
			return flags.run(cmd, bench, harness.System())
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.system, "system", false, "on Windows, also record DPCs, interrupts, context switches and disk access, for usbproof stats")
	return cmd
}

// runFlags are shared by the commands that run a bench.
type runFlags struct {
	out, focus    string
	rules, suites []string
	system        bool
}

func (f *runFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "usbproof-run", "write the captures and reports to this `folder`")
	flags.StringArrayVar(&f.rules, "rules", nil, "judge by this rule `file`, not the bench's own (repeatable)")
	flags.StringSliceVar(&f.suites, "suite", nil, "run the suite of this `name`, not the bench's own (repeatable)")
	flags.StringVar(&f.focus, "focus", "", "run only the specs whose name matches this `regexp`")
}

func (f *runFlags) run(cmd *cobra.Command, benchPath string, host harness.Host) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program, to start it as the worker: %w", err)
	}
	// A second signal is caught too: CI systems send several, and the reports are still due.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	report, err := harness.Run(ctx, harness.Options{
		Bench: benchPath, Out: f.out, Host: host, Worker: []string{self, workerCommand}, Tool: "usbproof " + version(),
		Rules: f.rules, Suites: f.suites, Focus: f.focus, System: f.system, Progress: cmd.ErrOrStderr(),
	})
	if err != nil {
		return err
	}
	return finish(cmd, report, f.out)
}
