package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/usbproof/usbproof/internal/lab"
	"github.com/usbproof/usbproof/suites"
	"github.com/usbproof/usbproof/suites/usbspec"
	"github.com/usbproof/usbproof/trace"
	"github.com/usbproof/usbproof/workloads"
	"github.com/usbproof/usbproof/workloads/libusb"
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
			return usbspec.Serve(cmd.Context(), openDevice)
		},
	}
}

func openDevice(device trace.Attached, link io.ReadWriteCloser) (workloads.Device, error) {
	if link != nil {
		return lab.OpenLink(link)
	}
	return libusb.Open(device)
}
