package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/excerpt"
)

// machineChoice is the flags that stand in for Machines' names.
type machineChoice struct {
	pool, selector string
	all            bool
}

func (c *machineChoice) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.all, "all", false, "every Machine")
	cmd.Flags().StringVar(&c.pool, "pool", "", "the members of the MachinePool of this `name`")
	cmd.Flags().StringVar(&c.selector, "selector", "", "the Machines whose own labels match this `selector`; it is refused if their Nodes' labels would choose others")
}

func (c *machineChoice) get(ctx context.Context, reader client.Reader, names []string) (machines []*v1alpha3.Machine, err error) {
	switch {
	case (len(names) > 0) == (*c != machineChoice{}):
		return nil, errors.New("give at least one Machine's name, or else --pool, --selector or --all")
	case len(names) > 0:
		return getMachines(ctx, reader, names)
	}
	selector, err := labels.Parse(c.selector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	var list v1alpha3.MachineList
	if err := reader.List(ctx, &list); err != nil {
		return nil, err
	}
	list.Items = slices.DeleteFunc(list.Items, func(m v1alpha3.Machine) bool { return c.pool != "" && m.Status.Pool != c.pool })
	if err := checkOneMeaning(ctx, reader, selector, list.Items); err != nil {
		return nil, err
	}
	for i := range list.Items {
		if selector.Matches(labels.Set(list.Items[i].Labels)) {
			machines = append(machines, &list.Items[i])
		}
	}
	if machines == nil {
		return nil, errors.New("no Machine matches; machina status lists them")
	}
	return machines, nil
}

// checkOneMeaning refuses a selector that would choose other Machines if it went by their Nodes' labels too.
func checkOneMeaning(ctx context.Context, reader client.Reader, selector labels.Selector, machines []v1alpha3.Machine) error {
	if selector.Empty() {
		return nil
	}
	var nodes metav1.PartialObjectMetadataList
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if err := reader.List(ctx, &nodes); err != nil {
		return fmt.Errorf("--selector: compare with the Nodes' labels: %w", err)
	}
	ofNode := map[string]labels.Set{}
	for _, node := range nodes.Items {
		ofNode[node.Name] = node.Labels
	}
	var differing []string
	for i := range machines {
		if m := &machines[i]; selector.Matches(labels.Set(m.Labels)) != selector.Matches(labels.Merge(ofNode[m.NodeName()], m.Labels)) {
			differing = append(differing, m.Name)
		}
	}
	if differing == nil {
		return nil
	}
	return fmt.Errorf("nothing was done: --selector goes by the Machines' labels, and those of the Nodes would choose differently for %s; "+
		"give those Machines the label too with kubectl label mach, or name the Machines", excerpt.List(differing, 5))
}

// putInto has an operation choose the same Machines, and fails now if it would find none.
func (c *machineChoice) putInto(cmd *cobra.Command, reader client.Reader, names []string, spec *v1alpha3.MachineOperationSpec) error {
	machines, err := c.get(cmd.Context(), reader, names)
	if err != nil {
		return err
	}
	if machines, err = onlyJoined(cmd, machines, len(names) > 0); err != nil {
		return err
	}
	selector, err := metav1.ParseToLabelSelector(c.selector)
	switch {
	case len(names) == 0 && c.pool == "" && err == nil:
		spec.Selector = selector
	case c.pool != "" && c.selector == "":
		spec.Pool = c.pool
	default: // which an operation has no other way to say
		for _, m := range machines {
			spec.Machines = append(spec.Machines, m.Name)
		}
	}
	return nil
}

// onlyJoined leaves the others out, unless they were asked for by name.
func onlyJoined(cmd *cobra.Command, machines []*v1alpha3.Machine, byName bool) ([]*v1alpha3.Machine, error) {
	hasNotJoined := func(m *v1alpha3.Machine) bool { return !m.IsNode() }
	if i := slices.IndexFunc(machines, hasNotJoined); i >= 0 && byName {
		return nil, fmt.Errorf("%s has not joined, so it has no node", machines[i].Name)
	}
	var leftOut []string
	for _, m := range machines {
		if hasNotJoined(m) && (m.Spec.Kubernetes != nil || m.Status.Pool != "") {
			leftOut = append(leftOut, m.Name)
		}
	}
	if leftOut != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "Warning: these have not joined, and are left out:", excerpt.List(leftOut, 5))
	}
	if machines = slices.DeleteFunc(machines, hasNotJoined); len(machines) == 0 {
		return nil, errors.New("none of those Machines has joined; machina status lists them")
	}
	return machines, nil
}
