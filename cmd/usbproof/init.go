package main

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/usbproof/usbproof/internal/safetext"
	"github.com/usbproof/usbproof/internal/starter"
)

func newInitCommand() *cobra.Command {
	var capture, device, out string
	cmd := &cobra.Command{
		Use:     "init --from CAPTURE",
		Short:   "Write starter rules from a known-good capture",
		Example: "  usbproof init --from good.pcapng --out widget.rules.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if capture == "" {
				return errors.New("name a known-good capture with --from")
			}
			text, warnings, err := starter.Rules(capture, device)
			if err != nil {
				return err
			}
			for _, warning := range warnings {
				cmd.PrintErrln(safetext.Line(warning))
			}
			if out == "" {
				_, err = io.WriteString(cmd.OutOrStdout(), text)
				return err
			}
			f, err := os.OpenFile(out, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
			if err != nil {
				return err
			}
			_, err = io.WriteString(f, text)
			return errors.Join(err, f.Close())
		},
	}
	cmd.Flags().StringVar(&capture, "from", "", "the `capture` to learn from")
	cmd.Flags().StringVar(&device, "device", "", "the `device`, as for check (default: the busiest)")
	cmd.Flags().StringVar(&out, "out", "", "write to this new `file` instead of standard output")
	return cmd
}
