package main

import (
	"os"

	"github.com/spf13/cobra"

	"unbounded-kube.io/machina/test/lab"
)

func shellCommand(name *string) *cobra.Command {
	return &cobra.Command{
		Use:   "shell HOST [-- COMMAND...]",
		Short: "Open a root shell, or run a command, on a host of a running lab",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			host, program := args[0], args[1:]
			if len(program) == 0 {
				program = []string{"bash", "--login"}
			}
			shell, err := lab.Shell(*name, host, program...)
			if err != nil {
				return err
			}
			shell.Stdin, shell.Stdout, shell.Stderr = os.Stdin, os.Stdout, os.Stderr
			return lab.RunAwake(shell)
		},
	}
}
