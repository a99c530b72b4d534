package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"unbounded-kube.io/machina/internal/cli/screen"
	"unbounded-kube.io/machina/internal/version"
)

func versionCommand() *cobra.Command {
	var output screen.Format
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this program",
		Example: "  machina version -o json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output != "" {
				return screen.Print(cmd.OutOrStdout(), output, version.Get())
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), version.Get())
			return err
		},
	}
	output.AddFlag(cmd)
	return cmd
}
