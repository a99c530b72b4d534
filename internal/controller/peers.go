package controller

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reach"
)

// peerDirectory tells deliveries which other Machines they may use.
type peerDirectory struct {
	cached, live client.Reader
	// only, unless it is nil, names the Machines that this controller may touch.
	only []string
}

func (d peerDirectory) Neighbours(ctx context.Context, machine string, subnet netip.Prefix) ([]provision.Neighbour, error) {
	receiver, machines := &v1alpha3.Machine{}, &v1alpha3.MachineList{}
	if err := errors.Join(d.cached.Get(ctx, client.ObjectKey{Name: machine}, receiver), d.cached.List(ctx, machines, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, err
	}
	var neighbours []provision.Neighbour
	for i := range machines.Items {
		m := &machines.Items[i]
		if m.Name == machine || !isWorking(m) || lastBastion(m) != lastBastion(receiver) {
			continue
		}
		for _, text := range m.Status.Host.Addresses {
			if address, err := netip.ParseAddr(text); err == nil && subnet.Contains(address) && d.checkMayServe(m) == nil {
				neighbours = append(neighbours, provision.Neighbour{
					Machine: m.Name, Architecture: m.Status.Host.Architecture, Address: address, Release: m.Status.Applied.Release,
				})
				break
			}
		}
	}
	return neighbours, nil
}

// Target reads past the cache, which may not have seen a pause yet, or the pin of a host that is joining.
func (d peerDirectory) Target(ctx context.Context, machine string) (reach.Target, error) {
	m := &v1alpha3.Machine{}
	if err := d.live.Get(ctx, client.ObjectKey{Name: machine}, m); err != nil {
		return reach.Target{}, err
	}
	if err := d.checkMayServe(m); err != nil {
		return reach.Target{}, err
	}
	return reach.TargetFor(m, cluster.Secrets(ctx, d.cached))
}

func (d peerDirectory) checkMayServe(m *v1alpha3.Machine) error {
	// Until a join has ended, the condition may be that of an earlier attempt.
	refusesLogins := m.Status.Applied != nil && meta.IsStatusConditionFalse(m.Status.Conditions, v1alpha3.ConditionSSHReachable)
	switch {
	case m.Spec.Paused:
		return errors.New("it is paused")
	case m.IsOutOfService():
		return errors.New("it is out of service")
	case m.IsLeaving():
		return errors.New("it is being removed")
	case d.only != nil && !slices.Contains(d.only, m.Name):
		return errors.New("it is not among the hosts that are being joined")
	case refusesLogins:
		return errors.New("machina cannot log in to it")
	case !knowsEveryKey(m):
		return errors.New("its host key is not pinned")
	}
	return nil
}

// knowsEveryKey keeps a login as a peer from trusting a key on first use, since it would not store the pin.
func knowsEveryKey(m *v1alpha3.Machine) bool {
	pins, err := m.PinnedKeys()
	hops := m.Spec.SSH.Hops()
	for i, hop := range hops {
		pin := pins.Host
		if i < len(hops)-1 {
			address, _ := reach.ParseAddress(hop.Host) // TargetFor refuses a bad one
			pin = pins.Bastions[address]
		}
		if pin == "" && len(hop.HostKeys) == 0 {
			return false
		}
	}
	return err == nil
}

func isWorking(m *v1alpha3.Machine) bool {
	s := m.Status
	return s.Phase == v1alpha3.PhaseReady && s.Applied != nil && s.Host != nil
}

// lastBastion is all that a Machine says of its site.
func lastBastion(m *v1alpha3.Machine) string {
	if m.Spec.SSH.Bastion == nil {
		return ""
	}
	return m.Spec.SSH.Bastion.Host
}
