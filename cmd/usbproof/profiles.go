package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/usbproof/usbproof/harness"
)

func newProfilesCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "profiles [NAME]",
		Short:     "List the built-in profiles, or print one to copy",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: harness.Profiles(),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			text := strings.Join(harness.Profiles(), "\n") + "\n"
			if len(args) > 0 {
				text, err = harness.Profile(args[0])
			}
			fmt.Fprint(cmd.OutOrStdout(), text)
			return err
		},
	}
}
