package main

import (
	"github.com/spf13/cobra"

	"github.com/usbproof/usbproof/suites"
	"github.com/usbproof/usbproof/suites/usbspec"
)

const workerCommand = "worker"

func newWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    workerCommand,
		Short:  "Run specs for the usbproof that started this one",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			suites.Register()
			return usbspec.Serve(cmd.Context(), nil)
		},
	}
}
