package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"unbounded-kube.io/machina/internal/cli/inventory"
)

func importCommand(k *kube) *cobra.Command {
	var (
		flags  hostFlags
		submit submitFlags
		groups []string
	)
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Create Machines from an Ansible inventory or a CSV file",
		Long: `Create Machines from an Ansible inventory (INI or YAML) or a CSV file. docs/import.md has the formats.
The whole file is checked before anything is created, and it can be imported again after an edit.
Flags fill in what the file leaves out. A group becomes the label ` + groupPrefix + `NAME=true.`,
		Example: `  machina import hosts.ini --group kube_node --dry-run
  machina import racks.csv --user ubuntu --ssh-key ~/.ssh/fleet --spare`,
		Args: needs("one file", 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := inventory.Read(args[0], groups)
			if err != nil {
				return err
			}
			d, err := newDrafter(&flags, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			for _, note := range file.Notes {
				fmt.Fprintln(cmd.ErrOrStderr(), "note:", note)
			}
			mistakes := file.Mistakes
			for _, host := range file.Hosts {
				if err := d.add(host); err != nil {
					mistakes = append(mistakes, fmt.Errorf("%s: %w", host.Where, err))
				}
			}
			if err := joinSome(mistakes); err != nil {
				return fmt.Errorf("nothing was created:\n%w", err)
			}
			return submit.run(cmd, k, d, true)
		},
	}
	cmd.Flags().StringSliceVar(&groups, "group", nil, "import only the hosts of this `group`")
	flags.addMachineFlags(cmd)
	flags.addSpareFlag(cmd)
	submit.add(cmd)
	return cmd
}
