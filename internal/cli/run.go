package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cli/textfile"
	"unbounded-kube.io/machina/internal/provision"
)

// runFlags describe a MachineOperation.
type runFlags struct {
	chosen        machineChoice
	spec          v1alpha3.MachineOperationSpec
	name, file    string
	drain         bool
	reboot        string
	timeout       time.Duration
	detach        bool
	attach, again string
	ttl           time.Duration
}

func runCommand(k *kube) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run (NAME... | --pool POOL | --selector SELECTOR | --all) [-- COMMAND...]",
		Short: "Run a command once on each host, after a drain and optionally with a reboot",
		Long: `Create a MachineOperation and follow it, with each host's output. The command runs as root, once on each host.
A single argument is run as a line of shell, and several as a program and its arguments. One host runs it before the others, and
a failure stops the operation. The controller does the work, so the operation continues if you interrupt this command.
The exit code is 0 only if it has succeeded on every host.`,
		Example: `  machina run --pool std --reboot IfRequired -- apt-get -y upgrade
  machina run --all --drain=false -- 'uname -r; uptime'
  machina run --again run-x7k2p`,
		ValidArgsFunction: k.completeMachines,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := k.client()
			if err != nil {
				return err
			}
			if f.attach != "" {
				return followOperation(cmd.Context(), c, cmd.OutOrStdout(), f.attach)
			}
			if f.again != "" {
				return f.runAgain(cmd, k, c, args)
			}
			names, command := args, []string(nil)
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				names, command = args[:dash], args[dash:]
			}
			if err := f.describe(cmd, command); err != nil {
				return err
			}
			op := &v1alpha3.MachineOperation{ObjectMeta: metav1.ObjectMeta{Name: f.name, GenerateName: "run-"}, Spec: f.spec}
			return startOperation(cmd, k, c, op, f.chosen, names, !f.detach)
		},
	}
	flags := cmd.Flags()
	f.chosen.addFlags(cmd)
	flags.StringVarP(&f.file, "file", "f", "", "run this script `file` instead of a command, or - for standard input")
	flags.BoolVar(&f.drain, "drain", true, "drain each node first, within its windows and maxUnavailable, and verify it afterwards; --drain=false is for a command that disturbs no pod")
	flags.StringVar(&f.reboot, "reboot", string(v1alpha3.RebootNever), "`when` to reboot afterwards: Never, IfRequired or Always")
	flags.BoolVar(&f.spec.IgnoreWindows, "ignore-windows", false, "do not wait for a maintenance window")
	flags.Int32Var(&f.spec.MaxFailures, "max-failures", 0, "stop after more than this many hosts have failed")
	flags.DurationVar(&f.timeout, "timeout", 30*time.Minute, "how long the command may take on one host")
	flags.StringVar(&f.name, "name", "", "the MachineOperation's `name` (default: a new one)")
	flags.BoolVar(&f.detach, "detach", false, "create the operation, and do not follow it")
	flags.StringVar(&f.attach, "attach", "", "create nothing, and follow the MachineOperation of this `name`")
	flags.StringVar(&f.again, "again", "", "run the MachineOperation of this `name` again, on the hosts where it failed, was skipped or did not begin")
	flags.DurationVar(&f.ttl, "ttl", 0, "delete the operation and its output this long after it has ended (default: keep them)")
	for _, other := range []string{"attach", "all", "pool", "selector", "file", "drain", "reboot", "timeout"} {
		cmd.MarkFlagsMutuallyExclusive("again", other)
	}
	return cmd
}

// ttlSeconds leaves this command time to read the result.
func (f *runFlags) ttlSeconds() *int32 {
	if f.ttl <= 0 {
		return nil
	}
	return new(int32(min(max(f.ttl.Seconds(), 5), math.MaxInt32)))
}

// describe fills in the spec, but for the Machines.
func (f *runFlags) describe(cmd *cobra.Command, command []string) error {
	for _, policy := range []v1alpha3.RebootPolicy{v1alpha3.RebootNever, v1alpha3.RebootIfRequired, v1alpha3.RebootAlways} {
		if strings.EqualFold(strings.ReplaceAll(f.reboot, "-", ""), string(policy)) {
			f.spec.Reboot = policy
		}
	}
	f.spec.Drain, f.spec.TTLSecondsAfterFinished = &f.drain, f.ttlSeconds()
	text, err := f.script(cmd, command)
	switch {
	case err != nil:
		return err
	case f.spec.Reboot == "":
		return fmt.Errorf("--reboot is Never, IfRequired or Always, not %q", f.reboot)
	case !f.drain && f.spec.Reboot != v1alpha3.RebootNever:
		return errors.New("a reboot needs a drain; leave out --drain=false")
	case f.timeout < time.Second:
		return errors.New("--timeout must be at least 1s")
	case len(text) > v1alpha3.MaxScriptText:
		return fmt.Errorf("the script has more than %d KiB; put it in a ConfigMap, and name that in a MachineOperation", v1alpha3.MaxScriptText>>10)
	case strings.TrimSpace(text) != "":
		f.spec.Script = &v1alpha3.Script{Text: text, Timeout: &metav1.Duration{Duration: f.timeout.Truncate(time.Second)}}
	case f.file != "" || len(command) > 0:
		return errors.New("the script is empty")
	case f.spec.Reboot == v1alpha3.RebootNever:
		return errors.New("give a command after --, or --file, or --reboot; see machina run --help")
	}
	return nil
}

func (f *runFlags) script(cmd *cobra.Command, command []string) (string, error) {
	switch {
	case f.file != "" && len(command) > 0:
		return "", errors.New("give a command or --file, not both")
	case f.file == "-":
		return textfile.ReadExactly("the standard input", cmd.InOrStdin())
	case f.file == "":
		return shellLine(command), textfile.CheckUTF8("the command", shellLine(command))
	}
	file, err := os.Open(f.file)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return textfile.ReadExactly(f.file, file)
}

// shellLine takes one word for a line of shell already.
func shellLine(command []string) string {
	if len(command) <= 1 {
		return strings.Join(command, "")
	}
	return provision.QuoteWords(command)
}

// startOperation creates an operation for the chosen Machines.
func startOperation(cmd *cobra.Command, k *kube, c client.WithWatch, op *v1alpha3.MachineOperation, chosen machineChoice, names []string, follow bool) error {
	if err := chosen.putInto(cmd, c, names, &op.Spec); err != nil {
		return err
	}
	if err := c.Create(cmd.Context(), op); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "machineoperation/%s created\n", op.Name)
	if k.warnIfNoController(cmd); !follow {
		return nil
	}
	return followOperation(cmd.Context(), c, cmd.OutOrStdout(), op.Name)
}
