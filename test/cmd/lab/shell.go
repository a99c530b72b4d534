package main

import (
	"os"
	"os/exec"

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
			return attach(lab.Shell(*name, host, program...))
		},
	}
}

func runCommand(name *string) *cobra.Command {
	return &cobra.Command{
		Use:   "run [-- COMMAND...]",
		Short: "Open a shell, or run a command such as machina or kubectl, in the network of a running lab",
		RunE: func(_ *cobra.Command, program []string) error {
			if len(program) == 0 {
				program = []string{"bash"}
			}
			return attach(lab.Inside(*name, program...))
		},
	}
}

// attach runs a command on this terminal.
func attach(cmd *exec.Cmd, err error) error {
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return lab.RunAwake(cmd)
}
