package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"

	"unbounded-kube.io/machina/test/lab"
)

const baselineToken = "bench0.0123456789abcdef"

// prepareBaselines copies a joined host's files, and makes a token whose requests the cluster approves by itself.
func (b *hostBench) prepareBaselines(ctx context.Context, h *lab.Host) error {
	b.files = filepath.Join(b.Dir, "files")
	if err := shell(ctx, `mkdir "$2"; tar -C "$1" -c opt/machina etc/machina etc/containerd/certs.d etc/systemd/system/{kubelet,containerd}.service | tar -C "$2" -x
		cd "$2"; sed -i "s/=$3 /=NAME /; s/=$4 /=ADDRESS /" etc/systemd/system/kubelet.service; sed -i /providerID/d etc/machina/kubelet.yaml`, h.Root, b.files, h.Name, h.IP); err != nil {
		return err
	}
	return b.Command(ctx, "kubeadm", "token", "create", baselineToken, "--kubeconfig", b.Cluster.Kubeconfig).Run()
}

func shell(ctx context.Context, script string, args ...string) error {
	if out, err := exec.CommandContext(ctx, "bash", append([]string{"-eo", "pipefail", "-c", script, "bench"}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// copyAnd is one `tar | ssh`, which then runs a script. It is timed until the Node is Ready.
func (b *hostBench) copyAnd(ctx context.Context, h *lab.Host, address, script string) (time.Duration, error) {
	host, port, _ := net.SplitHostPort(address)
	remote := fmt.Sprintf("set -e; tar -C / --no-overwrite-dir -x; sed -i 's/NAME/%s/; s/ADDRESS/%s/' /etc/systemd/system/kubelet.service\n%s", h.Name, h.IP, script)
	return timeUntil(ctx, b.Client, &corev1.NodeList{}, func() error {
		return shell(ctx, `tar -C "$1" -c . | ssh -F none -i "$2" -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -p "$3" "root@$4" "$5"`, b.files, b.SSHKeyFile, port, host, remote)
	}, nodeIsReady(h.Name))
}

// bareCopy checks nothing and records nothing: it is the floor.
func (b *hostBench) bareCopy(ctx context.Context, h *lab.Host, address string) (time.Duration, error) {
	return b.copyAnd(ctx, h, address, fmt.Sprintf(`mkdir /run/machina; cat > /run/machina/bootstrap.kubeconfig <<END
{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
 clusters: [{name: c, cluster: {server: %q, certificate-authority-data: %s}}], users: [{name: u, user: {token: %s}}]}
END
systemctl daemon-reload; systemctl start containerd kubelet`, lab.APIServer, base64.StdEncoding.EncodeToString(b.Cluster.CA), baselineToken))
}

// kubeadm is put on the host before the clock starts, so that the same files cross the link.
func (b *hostBench) kubeadm(ctx context.Context, h *lab.Host, address string) (time.Duration, error) {
	if err := shell(ctx, `cp -L "$1/kubeadm" "$2/usr/local/bin/"`, b.BinDir, h.Root); err != nil {
		return 0, err
	}
	return b.copyAnd(ctx, h, address, fmt.Sprintf(`ln -s /opt/machina/kubelet/current/kubelet /usr/local/bin/
sed -i 's|/etc/machina/kubelet.yaml|/var/lib/kubelet/config.yaml|; s|/var/lib/kubelet/kubeconfig|/etc/kubernetes/kubelet.conf|; s|/run/machina/bootstrap.kubeconfig|/etc/kubernetes/bootstrap-kubelet.conf|' /etc/systemd/system/kubelet.service
systemctl daemon-reload; systemctl start containerd
timeout 60 kubeadm join %s:6443 --token %s --discovery-token-unsafe-skip-ca-verification --ignore-preflight-errors=all --node-name %s`, lab.IP, baselineToken, h.Name))
}
