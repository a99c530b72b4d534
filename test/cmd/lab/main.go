// Command lab runs the test lab by hand. docs/lab.md is its manual.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{
		Use:               "lab",
		Short:             "Run a Kubernetes control plane and hosts with SSH on this machine",
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	name := root.PersistentFlags().String("name", "default", "which lab, when several run at once")
	root.AddCommand(demoCommand(name), upCommand(name), downCommand(name), shellCommand(name), runCommand(name))

	err := root.Execute()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "lab: %v\n", err)
		os.Exit(1)
	}
}
