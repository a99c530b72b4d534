// Package rig puts machina in a lab: it builds the programs, runs the controller with only its shipped
// permissions, and describes lab hosts as Machines. The end-to-end tests, the demo and the benchmarks share it.
package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/controller"
	"unbounded-kube.io/machina/test/lab"
)

// KeySecret holds the lab's SSH key.
const KeySecret = "lab"

// Build is a lab's Prepare.
func Build(ctx context.Context, bin string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-o", bin+"/", "unbounded-kube.io/machina/cmd/...")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0") // as in a release
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build machina: %w\n%s", err, out)
	}
	return nil
}

// Rig is a lab that has machina's programs.
type Rig struct {
	*lab.Lab
	// Client acts as an administrator.
	Client client.WithWatch
}

// New does not touch the cluster.
func New(l *lab.Lab) (*Rig, error) {
	c, err := client.NewWithWatch(l.Cluster.Config, client.Options{Scheme: controller.Scheme()})
	return &Rig{Lab: l, Client: c}, err
}

// Install runs `machina install --external`, and stores the lab's key as KeySecret.
func (r *Rig) Install(ctx context.Context) error {
	if out, err := r.Command(ctx, "machina", "install", "--external").CombinedOutput(); err != nil {
		return fmt.Errorf("machina install: %w\n%s", err, out)
	}
	return client.IgnoreAlreadyExists(r.Client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, Name: KeySecret},
		Data:       map[string][]byte{v1alpha3.SecretKeyPrivateKey: r.SSHKey},
	}))
}

// Command runs machina or kubectl as the cluster's administrator, whose home is the lab's folder.
func (r *Rig) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(r.BinDir, program), args...)
	cmd.Env = []string{"KUBECONFIG=" + r.Cluster.Kubeconfig, "HOME=" + r.Dir, "PATH=" + r.BinDir + ":" + os.Getenv("PATH")}
	return cmd
}

// Kubernetes is what a node must be given to work in the lab.
func Kubernetes() *v1alpha3.KubernetesSpec {
	spec := &v1alpha3.KubernetesSpec{
		KubeletConfig: &runtime.RawExtension{Raw: []byte(lab.KubeletConfig)},
		Runtime: v1alpha3.Runtime{
			SandboxImage: lab.SandboxImage, RegistryMirrors: map[string]v1alpha3.MirrorURLs{},
			Versions: v1alpha3.RuntimeVersions{Containerd: lab.ContainerdVersion, Runc: lab.RuncVersion, CNIPlugins: lab.CNIPluginsVersion},
		},
	}
	for registry, urls := range lab.RegistryMirrors() {
		spec.Runtime.RegistryMirrors[registry] = urls
	}
	return spec
}

// Login logs in to an address as root with the lab's key.
func Login(address string) v1alpha3.Login {
	return v1alpha3.Login{Host: address, PrivateKeyRef: &v1alpha3.SecretKeyRef{SecretRef: v1alpha3.SecretRef{Name: KeySecret}}}
}

// Machine describes a host that should join.
func Machine(name, address string) *v1alpha3.Machine {
	return &v1alpha3.Machine{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha3.MachineSpec{SSH: v1alpha3.SSHSpec{Login: Login(address)}, Kubernetes: Kubernetes()},
	}
}

// Await polls until check returns nil, and otherwise returns its last error.
func Await(ctx context.Context, check func(context.Context) error) error {
	var last error
	if err := lab.Poll(ctx, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		if ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	}); err != nil {
		return fmt.Errorf("%w: %w", err, last)
	}
	return nil
}
