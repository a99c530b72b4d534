package e2e

import (
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
	"unbounded-kube.io/machina/test/rig"
)

func newKeyFile(t *testing.T) (file, public string) {
	_, key, err := ed25519.GenerateKey(nil)
	expect.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	expect.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	expect.NoError(t, err)
	file = filepath.Join(t.TempDir(), "key")
	expect.NoError(t, os.WriteFile(file, pem.EncodeToMemory(block), 0o600))
	return file, publicOf(signer)
}

func publicOf(signer ssh.Signer) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
}

func TestAKeyIsRotatedAroundHostsThatAreDownOrWillNotTakeItAndLocksNobodyOut(t *testing.T) {
	t.Parallel()
	label := func(m *machine) { m.Labels = map[string]string{"keys": "old"} }
	nodeHost, node := join(t, label)
	bastion, down, deaf := newHost(t), newHost(t), newHost(t)
	hidden := r.TestHost(t, lab.HostOptions{Behind: bastion})
	spares := map[*lab.Host]*machine{}
	for _, h := range []*lab.Host{bastion, down, deaf, hidden} {
		m := spare(h.Name, h.IP)
		if label(m); h == hidden {
			m.Spec.SSH.Username, m.Spec.SSH.Bastion = lab.User, &v1alpha3.Bastion{Login: v1alpha3.Login{Host: bastion.IP, Username: "root"}}
		}
		create(t, m)
		spares[h] = m
	}
	for _, m := range spares {
		awaitPhase(t, m, v1alpha3.PhaseAvailable)
	}
	file, public := newKeyFile(t)
	old := publicOf(r.SSHSigner)
	_, colleague := newKeyFile(t)
	on(t, nodeHost, `printf 'from="10.0.0.0/8" %s fleet\n%s colleague' "$1" "$2" >/root/.ssh/authorized_keys`, old, colleague)
	on(t, down, "systemctl stop ssh")
	on(t, deaf, "cp /root/.ssh/authorized_keys /etc/ssh/fixed; echo AuthorizedKeysFile /etc/ssh/fixed >/etc/ssh/sshd_config.d/fixed.conf; systemctl restart ssh")
	keyOf := func(m *machine) string {
		expect.NoError(t, refresh(t.Context(), m))
		return m.Spec.SSH.PrivateKeyRef.Name
	}

	args := []string{"rotate-key", "--selector", "keys=old", "--ssh-key", file}
	expect.Contains(t, runFailing(t, "machina", args...), node.Name+" no longer has the old key", bastion.Name+": it keeps its old key too, which Machine "+hidden.Name,
		down.Name+": ", deaf.Name+": the new key was added, and does not log in", "run the command again")
	equal(t, "the node's keys", on(t, nodeHost, "cat /root/.ssh/authorized_keys"), colleague+" colleague\nfrom=\"10.0.0.0/8\" "+public+" machina")
	equal(t, "the key of the host that is down", keyOf(spares[down]), rig.KeySecret)
	equal(t, "the key of the host that did not take it", keyOf(spares[deaf]), rig.KeySecret)

	on(t, down, "systemctl start ssh")
	on(t, deaf, "rm /etc/ssh/sshd_config.d/fixed.conf; systemctl restart ssh")
	edit(t, spares[hidden], func() { spares[hidden].Spec.SSH.Bastion.PrivateKeyRef = nil })
	run(t, "machina", args...)
	for h, m := range spares {
		keys := on(t, h, `cat "$(getent passwd "$1" | cut -d: -f6)/.ssh/authorized_keys"`, m.Spec.SSH.Hops()[len(m.Spec.SSH.Hops())-1].Username)
		equal(t, h.Name+"'s keys", strings.TrimSpace(keys), public+" machina")
		equal(t, "its Secret", keyOf(m), keyOf(node))
		equal(t, "keys left to retire", m.Annotations[v1alpha3.RetiringKeysAnnotation], "")
		awaitPhase(t, m, v1alpha3.PhaseAvailable)
	}

	// The inventory still names the key that has been revoked.
	inventory := filepath.Join(t.TempDir(), "hosts.ini")
	expect.NoError(t, os.WriteFile(inventory, []byte(down.Name+" ansible_host="+down.IP+"\n"), 0o600))
	again := []string{"import", inventory, "--spare", "--ssh-key", r.SSHKeyFile, "--label", "rack=r2"}
	expect.Contains(t, run(t, "machina", append(again, "--dry-run")...), "keeps the login that it has", "configured: labels.rack (none) → r2 (dry run)")
	expect.Lacks(t, run(t, "machina", again...), "secret/")
	equal(t, "the key after the import", keyOf(spares[down]), keyOf(node))
	equal(t, "its new label", spares[down].Labels["rack"], "r2")
	run(t, "machina", "reboot", node.Name, "--wait")
}
