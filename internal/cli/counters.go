package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cli/fleet"
)

func rebootCommand(k *kube) *cobra.Command {
	return counterCommand(k, "reboot", "Drain nodes and reboot their hosts, as fast as maxUnavailable allows", func(o *v1alpha3.Operations) *int64 { return &o.RebootCounter })
}

func repaveCommand(k *kube) *cobra.Command {
	return counterCommand(k, "repave", "Drain nodes, reset their hosts and join them again, as fast as maxUnavailable allows", func(o *v1alpha3.Operations) *int64 { return &o.RepaveCounter })
}

func renewCommand(k *kube) *cobra.Command {
	return counterCommand(k, "renew", "Restart kubelets with new certificates while their pods keep running, as fast as maxUnavailable allows", func(o *v1alpha3.Operations) *int64 { return &o.RenewCounter })
}

// counterCommand raises one of spec.operations above what the host last recorded.
func counterCommand(k *kube, verb, short string, counter func(*v1alpha3.Operations) *int64) *cobra.Command {
	var (
		wait, ifRequired bool
		timeout          time.Duration
		chosen           machineChoice
	)
	carriedOut := func(was, m *v1alpha3.Machine) (done, failed bool) {
		s := m.Status
		if s.Applied != nil && *counter(&s.Applied.Operations) >= *counter(&was.Spec.Operations) && s.Applied.Unfinished == "" && s.Disruption == nil {
			return s.Phase == v1alpha3.PhaseReady, s.Phase == v1alpha3.PhaseDegraded
		}
		return false, fleet.HasFailed(was, m)
	}
	cmd := &cobra.Command{
		Use:               verb + " NAME...",
		Short:             short,
		Example:           fmt.Sprintf("  machina %s rack1-07 rack1-08 --wait", verb),
		ValidArgsFunction: k.completeMachines,
		RunE: func(cmd *cobra.Command, names []string) error {
			c, err := k.client()
			if err != nil {
				return err
			}
			if ifRequired {
				op := &v1alpha3.MachineOperation{ObjectMeta: metav1.ObjectMeta{GenerateName: "reboot-"}, Spec: v1alpha3.MachineOperationSpec{Reboot: v1alpha3.RebootIfRequired}}
				ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
				defer cancel()
				cmd.SetContext(ctx)
				return startOperation(cmd, k, c, op, chosen, names, wait)
			}
			machines, err := chosen.get(cmd.Context(), c, names)
			if err != nil {
				return err
			}
			if machines, err = onlyJoined(machines, len(names) > 0); err != nil {
				return err
			}
			err = k.edit(cmd, c, machines, func(m *v1alpha3.Machine) string {
				asked := counter(&m.Spec.Operations)
				*asked = max(*asked, *counter(&m.Status.Applied.Operations)+1)
				return "will " + verb + " when maxUnavailable and its maintenance windows allow it"
			})
			if err != nil || !wait {
				return err
			}
			return fleet.Await(cmd.Context(), c, cmd.OutOrStdout(), machines, timeout, verb, carriedOut)
		},
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "show progress until the nodes are Ready again")
	addTimeoutFlag(cmd, &timeout, time.Hour)
	if verb == "reboot" {
		cmd.Flags().BoolVar(&ifRequired, "if-required", false, "reboot only the hosts that report that they need it; this creates a MachineOperation instead of editing the Machines")
	}
	if verb == "repave" { // which wipes the host, so each is to be named
		cmd.Args = needs("at least one Machine's name", -1)
	} else {
		cmd.Use += " | --pool POOL | --selector SELECTOR | --all"
		chosen.addFlags(cmd)
	}
	return cmd
}
