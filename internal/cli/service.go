package cli

import (
	"time"

	"github.com/spf13/cobra"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cli/fleet"
	"unbounded-kube.io/machina/internal/failure"
)

func serviceCommand(k *kube) *cobra.Command {
	var reason string
	stop := serviceChange(k, "stop", "go out of service", func() *v1alpha3.OutOfService { return &v1alpha3.OutOfService{Reason: reason} })
	stop.Short = "Drain nodes and stop contacting their hosts, for example during a repair"
	stop.Long = `Set spec.outOfService. The node is drained and stays cordoned, and machina no longer contacts the host.
It does not delay rollouts or fire alerts, and its pool uses a spare in its place. This also works for a host that is already down.`
	stop.Example = `  machina service stop rack1-07 --reason "DIMM, ticket 4411" --wait`
	stop.Flags().StringVar(&reason, "reason", "", "`text` to show in the Machine's message")

	start := serviceChange(k, "start", "come back into service", func() *v1alpha3.OutOfService { return nil })
	start.Short = "Verify nodes that were out of service, and uncordon them"
	start.Example = "  machina service start rack1-07 --wait"

	cmd := &cobra.Command{Use: "service", Short: "Take hosts out of service, or return them to service", Args: cobra.NoArgs, RunE: showHelp}
	cmd.AddCommand(stop, start)
	return cmd
}

func serviceChange(k *kube, verb, phrase string, value func() *v1alpha3.OutOfService) *cobra.Command {
	var (
		wait    bool
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:               verb + " NAME...",
		Args:              needs("at least one Machine's name", -1),
		ValidArgsFunction: k.completeMachines,
		RunE: func(cmd *cobra.Command, names []string) error {
			c, machines, err := k.machines(cmd.Context(), names)
			if err != nil {
				return err
			}
			err = k.edit(cmd, c, machines, func(m *v1alpha3.Machine) string {
				m.Spec.OutOfService = value()
				return "will " + phrase
			})
			if err != nil || !wait {
				return err
			}
			return fleet.Await(cmd.Context(), c, cmd.OutOrStdout(), machines, timeout, phrase, changedService)
		},
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "show progress until that is done")
	addTimeoutFlag(cmd, &timeout, time.Hour)
	return cmd
}

// changedService does not take a host that is still booting for a failure.
func changedService(was, m *v1alpha3.Machine) (done, failed bool) {
	s := m.Status
	switch {
	case s.ObservedGeneration < was.Generation:
		return false, false
	case m.Spec.Paused:
		return false, true
	case was.Spec.OutOfService != nil:
		done = s.Phase == v1alpha3.PhaseOutOfService
		return done, !done && s.Failure != nil && s.Failure.Disruption == v1alpha3.DisruptionStopService && fleet.HasFailed(was, m)
	case s.Failure != nil && failure.IsOutOfReach(s.Failure.Reason):
		return false, false
	case m.IsOutOfService():
		return false, fleet.HasFailed(was, m)
	}
	return fleet.Joined(was, m)
}
