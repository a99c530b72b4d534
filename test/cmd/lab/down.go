package main

import (
	"github.com/spf13/cobra"

	"unbounded-kube.io/machina/test/lab"
)

func downCommand(name *string) *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Stop a running lab and remove it",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return lab.Stop(cmd.Context(), *name) },
	}
}
