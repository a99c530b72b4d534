// Command clidoc prints docs/commands.md from the commands' own help.
package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"unbounded-kube.io/machina/internal/cli"
)

func main() {
	root := cli.Machina()
	fmt.Printf(`# Commands

Generated from the commands' help by `+"`make generate`"+`. `+"`kubectl create machine`"+` is the same as
`+"`machina create machine`"+`, and `+"`machina completion SHELL`"+` prints completions. Every command takes:

`+"```text\n%s```\n", root.PersistentFlags().FlagUsages())
	describe(root)
}

func describe(cmd *cobra.Command) {
	if cmd.HasSubCommands() {
		for _, sub := range cmd.Commands() {
			describe(sub)
		}
		return
	}
	fmt.Printf("\n## %s\n\n%s\n\n```text\n%s %s\n\n%s\n", cmd.CommandPath(), cmp.Or(cmd.Long, cmd.Short+"."), cmd.Parent().CommandPath(), cmd.Use, cmd.Example)
	if flags := cmd.LocalFlags().FlagUsages(); flags != "" {
		fmt.Print("\n", flags)
	}
	fmt.Println("```")
}
