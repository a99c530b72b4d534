package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cli/fleet"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/logs"
	"unbounded-kube.io/machina/internal/provision"
)

func logsCommand(k *kube) *cobra.Command {
	var (
		follow          bool
		unit, operation string
		tail            int
	)
	cmd := &cobra.Command{
		Use:               "logs NAME",
		Short:             "Print the latest output of machina's scripts on a host, or the journal of one of its units",
		Long:              "Print the end of what the last join, change or repair printed.\nThe last failed attempt is printed first, until a later change succeeds. The output is kept in a Secret, so you need the right to read Secrets in unbounded-kube, and no SSH access.\n\nWith --unit, this logs in from here with the Machine's Secrets, and prints that unit's journal.",
		Example:           "  machina logs rack1-07 -f\n  machina logs rack1-07 --unit kubelet",
		Args:              needs("one Machine's name", 1),
		ValidArgsFunction: k.completeMachines,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := k.client()
			if err != nil {
				return err
			}
			switch ctx, out := cmd.Context(), cmd.OutOrStdout(); {
			case unit != "":
				err = printJournal(ctx, k, out, args[0], unit, tail, follow)
			case cmd.Flags().Changed("tail"):
				err = errors.New("--tail goes with --unit")
			case operation != "":
				err = printRunLog(ctx, c, out, args[0], operation)
			default:
				err = printLog(ctx, c, out, args[0], follow)
			}
			if cmd.Context().Err() == nil {
				return err
			}
			return nil
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the host is no longer being worked on; with --unit, until interrupted")
	cmd.Flags().StringVarP(&unit, "unit", "u", "", "print the journal of this systemd `unit`, such as kubelet or containerd")
	cmd.Flags().IntVar(&tail, "tail", 200, "how many of the journal's last `lines` to print")
	cmd.Flags().StringVar(&operation, "operation", "", "print the host's output and result in the MachineOperation of this `name`")
	cmd.MarkFlagsMutuallyExclusive("unit", "operation")
	cmd.MarkFlagsMutuallyExclusive("follow", "operation")
	return cmd
}

func printJournal(ctx context.Context, k *kube, out io.Writer, name, unit string, lines int, follow bool) error {
	target, err := k.target(ctx, name)
	if err != nil {
		return err
	}
	dialer := newDialer(config.DefaultConfig())
	defer dialer.Close()
	conn, err := dialer.Connect(ctx, target)
	if err != nil {
		return err
	}
	return provision.Journal(ctx, conn, unit, lines, follow, out)
}

func printRunLog(ctx context.Context, c client.Reader, out io.Writer, machine, operation string) error {
	op, err := getOperation(ctx, c, operation)
	if err != nil {
		return err
	}
	secret, err := cluster.Secrets(ctx, c)(logs.NameOfRun(op.Status.ID, machine))
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("operation %s has no result for %s: %s", operation, machine, op.Status.Message)
	} else if err != nil {
		return err
	}
	for line := range strings.Lines(logs.Of(secret).Text) {
		fmt.Fprintln(out, strings.TrimSuffix(line, "\n"))
	}
	fmt.Fprintln(out, "==>", logs.Of(secret).Result)
	return nil
}

func printLog(ctx context.Context, c client.Client, out io.Writer, name string, follow bool) error {
	shown := ""
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		// The log is stored before the status that says that the work has ended, so it is read after it.
		m, err := getMachine(ctx, c, name)
		if err != nil {
			return false, err
		}
		secret, err := cluster.Secrets(ctx, c)(logs.NameOf(name))
		if client.IgnoreNotFound(err) != nil {
			return false, err
		}
		log, s := logs.Of(secret).Text, m.Status
		if failed := logs.Of(secret).Failed; shown == "" && failed != "" && !strings.HasSuffix(failed, log) {
			fmt.Fprint(out, failed, "\n==> since then\n")
		}
		fmt.Fprint(out, unseen(shown, log))
		shown = log
		busy := s.Step != "" || s.Disruption != nil || s.Phase == "" || s.Phase == v1alpha3.PhasePending && s.Failure == nil
		if follow && busy {
			return false, nil
		}
		if log == "" {
			return false, fmt.Errorf("there is no log for %s: no script has changed it, or it joined without trouble among many others: %s", name, fleet.Explain(m))
		}
		return true, nil
	})
}

// unseen is what follows the part of a log that has been shown, whose start may since have been dropped.
func unseen(shown, log string) string {
	if rest, ok := strings.CutPrefix(log, shown); ok {
		return rest
	}
	if _, rest, ok := strings.Cut(log, shown[max(0, len(shown)-512):]); ok {
		return rest
	}
	return log
}
