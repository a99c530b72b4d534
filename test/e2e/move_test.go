package e2e

import (
	"context"
	"encoding/base64"
	"strings"
	"testing"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
	"unbounded-kube.io/machina/test/rig"
)

const (
	movedConfig     = "apiServerEndpoint: " + lab.SecondAPIServer
	closeOldAddress = `nft add table inet moved; nft add chain inet moved out '{ type filter hook output priority 0; }'
		nft add rule inet moved out ip daddr ` + lab.IP + ` tcp dport 6443 drop`
	hasMoved = "grep -qF " + lab.SecondAPIServer + " /var/lib/kubelet/kubeconfig"
)

// This follows docs/moves.md. The other tests go on with the new CA.
func TestAClusterMovesToANewAddressAndANewCAUnderItsPods(t *testing.T) {
	k := newRack(t, "moving", 2)
	podsRun, uid := k.undisturbed(), nodeOf(t, k.machines[0]).UID
	disruptions := watchDisruptions(t, k.labels)

	for _, h := range k.hosts {
		on(t, h, closeOldAddress)
	}
	for _, m := range k.machines {
		awaitPhase(t, m, v1alpha3.PhaseDegraded)
	}
	start := reconfigure(t, movedConfig)
	k.onEach(hasMoved)
	podsRun()
	most, _ := disruptions()
	equal(t, "the most moved at once", most, 1)

	old := r.Cluster.Signer
	next, err := r.Cluster.NewAuthority(t.Context())
	expect.NoError(t, err)
	trust := func(signer *lab.Authority, others ...*lab.Authority) {
		expect.NoError(t, r.Cluster.Trust(t.Context(), signer, others...))
		r, err = rig.New(r.Lab)
		expect.NoError(t, err)
	}
	nodesTrust := func(authorities ...*lab.Authority) {
		t.Helper()
		for _, m := range k.machines {
			eventually(t, func(context.Context) error {
				encoded := on(t, k.hosts[m.Name], `grep -oP 'certificate-authority-data: \K[^}\s]+' /var/lib/kubelet/kubeconfig`)
				bundles, err := base64.StdEncoding.DecodeString(encoded)
				expect.NoError(t, err)
				bundles = append(bundles, on(t, k.hosts[m.Name], "cat /etc/machina/client-ca.crt")+"\n"...)
				ok := strings.Count(string(bundles), "BEGIN") == 2*len(authorities)
				for _, a := range authorities {
					ok = ok && strings.Count(string(bundles), string(a.Certificate)) == 2
				}
				return expect.That(ok, "%s trusts:\n%s", m.Name, bundles)
			})
		}
		k.onEach("true")
		k.settle()
	}

	trust(old, next)
	nodesTrust(old, next)
	controller.Stop()
	start() // with a kubeconfig that trusts both
	// It would exit if the API server went away while it starts.
	eventually(t, controllerIsReady)

	trust(next, old)
	run(t, "machina", "renew", "--all", "--wait")

	trust(next)
	run(t, "kubectl", "--namespace=kube-system", "delete", "configmap", "extension-apiserver-authentication")
	controller.Stop()
	start()
	nodesTrust(next)

	podsRun()
	equal(t, "the Node", nodeOf(t, k.machines[0]).UID, uid)
	for _, m := range k.machines {
		runsPods(t, m)
		awaitVerified(t, m)
	}

	remove(t, k.pool)
	for _, h := range k.hosts {
		on(t, h, "test ! -e /var/lib/machina; test ! -e /var/lib/kubelet")
	}
}
