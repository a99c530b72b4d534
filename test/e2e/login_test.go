package e2e

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/test/expect"
	"unbounded-kube.io/machina/test/lab"
	"unbounded-kube.io/machina/test/rig"
	"unbounded-kube.io/machina/test/sshtest"
)

const password = `it's a "p@ss" $(word)`

// addUser makes an account that has the lab's key and the password.
func addUser(t *testing.T, h *lab.Host, name, shell, sudoers string) {
	t.Helper()
	on(t, h, `useradd -m -s "$2" "$1"; printf '%s:%s\n' "$1" "$4" | chpasswd
		install -d -o "$1" "/home/$1/.ssh"; install -o "$1" /root/.ssh/authorized_keys "/home/$1/.ssh"
		printf '%s\n' "$3" > "/etc/sudoers.d/$1"`, name, shell, sudoers, password)
}

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// spare is logged in to, and not changed.
func spare(name, address string) *machine {
	m := rig.Machine(name, address)
	m.Spec.Kubernetes = nil
	return m
}

func TestEveryWayToRoot(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	config, err := r.WriteConfig(sharedConfig)
	expect.NoError(t, err)
	on(t, h, `echo 'permit nopass viadoas' > /etc/doas.conf; echo 'machina:architecture=banner' > /etc/issue.net
		echo 'Banner /etc/issue.net' > /etc/ssh/sshd_config.d/banner.conf; systemctl reload ssh`)
	for _, c := range []struct {
		user, shell, sudoers, password, setUp, want string
	}{
		{user: "asked", sudoers: "asked ALL=(ALL) ALL", password: password + "\n"},
		{user: "unasked", sudoers: "unasked ALL=(ALL) NOPASSWD: ALL", password: password},
		{user: "viadoas"},
		{user: "zsh", shell: "/bin/zsh", sudoers: "zsh ALL=(ALL) NOPASSWD: ALL"},
		{user: "noisy", sudoers: "noisy ALL=(ALL) NOPASSWD: ALL", setUp: `printf '%s\n' "printf 'machina:architecture=sparc'; printf oops >&2" > /home/noisy/.bashrc`},
		{user: "powerless", want: "PrivilegeDenied"},
		{user: "forgetful", sudoers: "forgetful ALL=(ALL) ALL", password: "wrong", want: "PrivilegeDenied"},
		{user: "silent", sudoers: "silent ALL=(ALL) ALL", want: "sudoPasswordRef"},
		{user: "seated", sudoers: "Defaults:seated requiretty\nseated ALL=(ALL) NOPASSWD: ALL", want: "requiretty"},
	} {
		t.Run(c.user, func(t *testing.T) {
			addUser(t, h, c.user, cmp.Or(c.shell, "/bin/bash"), c.sudoers)
			on(t, h, c.setUp)
			args := []string{"check", c.user + "@" + h.IP, "--ssh-key", r.SSHKeyFile, "--config", config, "--trust-on-first-use"}
			if c.password != "" {
				args = append(args, "--sudo-password-file", file(t, c.password))
			}
			if c.want != "" {
				expect.Contains(t, runFailing(t, "machina", args...), c.want)
			} else {
				expect.Contains(t, run(t, "machina", args...), "Every preflight check passes", "/etc/systemd/system/kubelet.service")
			}
		})
	}
}

func TestAnAwkwardHostJoinsAndNoScriptSeesThePassword(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	addUser(t, h, "odd", "/usr/bin/fish", "Defaults secure_path=/usr/bin\nDefaults umask=0077\nDefaults passprompt=\"Passwort: \"\nodd ALL=(ALL) ALL")
	public, private, err := ed25519.GenerateKey(nil)
	expect.NoError(t, err)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("open sesame"))
	expect.NoError(t, err)
	authorized, err := ssh.NewPublicKey(public)
	expect.NoError(t, err)
	on(t, h, `echo "$1" > /home/odd/.ssh/authorized_keys; hostname unresolvable
		mount -t tmpfs -o noexec,size=64m tmpfs /tmp; mount -t tmpfs -o noexec,size=64m tmpfs /var/tmp; mount -o remount,noexec /run`, sshtest.KeyText(authorized))
	login := secret(t, map[string]string{
		"id":         "\ufeff" + strings.ReplaceAll(strings.TrimSpace(string(pem.EncodeToMemory(block))), "\n", "\r\n"),
		"passphrase": "open sesame\n", "password": password + "\n",
	})

	m := machineFor(h)
	m.Spec.SSH.Username, m.Spec.SSH.HostKeys = "odd", []string{sshtest.KeyText(h.HostKeys[0])}
	m.Spec.SSH.PrivateKeyRef = &v1alpha3.SecretKeyRef{SecretRef: v1alpha3.SecretRef{Name: login.Name}, Key: "id"}
	m.Spec.SSH.SudoPasswordRef = &v1alpha3.SecretRef{Name: login.Name}
	m.Spec.Kubernetes.Hooks = []v1alpha3.Hook{hook(t, "spy", v1alpha3.BeforeJoin, "#!/bin/bash\r\n{ cat; env; ps -ewwo args; } > /root/seen\r\n")}
	create(t, m)
	awaitSettled(t, m)
	seen := on(t, h, "cat /root/seen")
	expect.Contains(t, seen, "MACHINE_NAME="+m.Name, "API_SERVER="+lab.APIServer, "CLUSTER_DNS="+lab.ClusterDNS, "KUBE_VERSION=v"+lab.KubernetesVersion, "CA_CERT_BASE64=")
	expect.Lacks(t, seen+h.Journal(t.Context(), 5000), "p@ss", "sesame")
	equal(t, "sudo's sessions", on(t, h, "journalctl -q -t sudo | grep -c 'session opened'"), "1")
	runsPods(t, m)
}

func TestDropbearJoinsWithAPasswordAndDoas(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	addUser(t, h, "bear", "/bin/sh", "")
	on(t, h, `echo 'permit nopass bear' > /etc/doas.conf; rm /usr/bin/sudo; systemctl stop ssh
		mkdir -p /etc/dropbear; systemd-run dropbear -F -R -p 2222`)
	m := rig.Machine(h.Name, h.IP+":2222")
	m.Spec.SSH.Username, m.Spec.SSH.PrivateKeyRef = "bear", nil
	m.Spec.SSH.PasswordRef = &v1alpha3.SecretRef{Name: secret(t, map[string]string{"password": password}).Name}
	m.Spec.SSH.TrustOnFirstUse = true
	create(t, m)
	awaitSettled(t, m)
}

func TestAWrongKeyIsTriedOncePerBackOffAndAgainAsSoonAsItIsMended(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	key := secret(t, map[string]string{v1alpha3.SecretKeyPrivateKey: string(sshtest.NewKey().PEM)})
	m := spare(h.Name, h.IP)
	m.Spec.SSH.PrivateKeyRef.Name = key.Name
	create(t, m)
	awaitReason(t, m, v1alpha3.ReasonAuthenticationFailed)
	next := m.Status.NextAttemptTime
	for i := range 10 {
		edit(t, m, func() { m.Labels = map[string]string{"poke": fmt.Sprint(i)} })
		edit(t, key, func() { metav1.SetMetaDataAnnotation(&key.ObjectMeta, "poke", fmt.Sprint(i)) })
	}
	equal(t, "the next attempt is unmoved", m.Status.NextAttemptTime.Equal(next), true)

	edit(t, key, func() { key.Data[v1alpha3.SecretKeyPrivateKey] = r.SSHKey })
	awaitPhase(t, m, v1alpha3.PhaseAvailable)
	equal(t, "logins", logins(t, h), lab.Logins{Accepted: 1, Failed: 1})
}

func TestAKeyIsPinnedThoughSudoFailsAndNoHoleGivesThePasswordAway(t *testing.T) {
	t.Parallel()
	h := r.TestHost(t, lab.HostOptions{Name: "ubuntu-01"})
	addUser(t, h, "ubuntu", "/bin/sh", "")
	on(t, h, "echo ubuntu:ubuntu | chpasswd")
	m := spare("first-use", h.IP)
	m.Spec.SSH.Login = v1alpha3.Login{
		Host: h.IP, Username: "ubuntu", TrustOnFirstUse: true, PasswordRef: &v1alpha3.SecretRef{Name: secret(t, map[string]string{"password": "ubuntu"}).Name},
	}
	create(t, m)
	awaitReason(t, m, v1alpha3.ReasonPrivilegeDenied)
	pins, err := m.PinnedKeys()
	expect.NoError(t, err)
	equal(t, "the pin", pins.Host+"\n", string(ssh.MarshalAuthorizedKey(h.HostKeys[0])))

	on(t, h, "echo 'ubuntu ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/ubuntu")
	run(t, "machina", "retry", m.Name)
	awaitPhase(t, m, v1alpha3.PhaseAvailable)
	equal(t, "the hostname", m.Status.Host.Hostname, "ubuntu-01")
}

func TestAChangedHostKeyIsRefusedUntilItIsTrusted(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	m := spare(h.Name, h.IP)
	create(t, m)
	awaitPhase(t, m, v1alpha3.PhaseAvailable)
	old := m.Status.SSH.Fingerprint
	fresh := on(t, h, `rm /etc/ssh/ssh_host_ed25519_key*; ssh-keygen -qN '' -t ed25519 -f /etc/ssh/ssh_host_ed25519_key; systemctl restart ssh
		ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key | cut -d' ' -f2`)

	edit(t, m, func() { m.Spec.SSH.Username = lab.User })
	expect.Contains(t, awaitReason(t, m, v1alpha3.ReasonHostKeyChanged), old, fresh, "machina trust")
	equal(t, "logins", logins(t, h), lab.Logins{Accepted: 1})
	expect.Contains(t, runFailing(t, "machina", "trust", m.Name), old, fresh, "nothing was changed")
	expect.Contains(t, runFailing(t, "machina", "trust", m.Name, "--fingerprint", old), "nothing was changed")
	run(t, "machina", "trust", m.Name, "--fingerprint", fresh)
	awaitPhase(t, m, v1alpha3.PhaseAvailable)
	equal(t, "fingerprint", m.Status.SSH.Fingerprint, fresh)
}

func TestThirtyMachinesShareAFewLoginsToAStrictBastion(t *testing.T) {
	t.Parallel()
	bastion := newHost(t)
	h := r.TestHost(t, lab.HostOptions{Behind: bastion})
	on(t, bastion, "echo 'MaxStartups 2' > /etc/ssh/sshd_config.d/strict.conf; systemctl restart ssh")
	on(t, h, "echo 'MaxStartups 100' > /etc/ssh/sshd_config.d/many.conf; systemctl restart ssh")
	var machines []*machine
	for i := range 30 {
		m := spare(fmt.Sprintf("%s-%d", h.Name, i), h.IP)
		m.Spec.SSH.Bastion = &v1alpha3.Bastion{Login: v1alpha3.Login{Host: bastion.IP}}
		create(t, m)
		machines = append(machines, m)
	}
	for _, m := range machines {
		awaitPhase(t, m, v1alpha3.PhaseAvailable)
	}
	if n := logins(t, bastion); n.Accepted > 5 || n.Failed > 0 {
		t.Errorf("the bastion saw %+v", n)
	}
	eventually(t, func(ctx context.Context) error {
		open, err := bastion.Run(ctx, "ss -Htn state established sport = :22")
		return expect.That(err == nil && open == "", "still open: %s %v", open, err)
	})

	on(t, bastion, "echo 'AllowTcpForwarding no' > /etc/ssh/sshd_config.d/strict.conf; systemctl restart ssh")
	m := machines[0]
	edit(t, m, func() { m.Spec.SSH.Username = lab.User })
	await(t, m, "refused", func(s v1alpha3.MachineStatus) bool { return strings.Contains(s.Message, "AllowTcpForwarding") })
}
