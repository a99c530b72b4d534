package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"gopkg.in/yaml.v3"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unbounded-kube.io/machina/api/v1alpha3"
)

// Controller is `machina controller` as a process, acting as the shipped ServiceAccount.
type Controller struct {
	// LogFile collects the log of every controller of the lab.
	LogFile string

	cmd   *exec.Cmd
	ended chan struct{}
	// freeLease is nil for a controller that is not the lab's own.
	freeLease func()
}

// CacheDir is where the controller keeps release files.
func (r *Rig) CacheDir() string { return filepath.Join(r.Dir, "artifacts") }

// WriteConfig writes a config file for the lab. Each overlay is YAML whose top-level keys replace those before it.
func (r *Rig) WriteConfig(overlays ...string) (string, error) {
	base := fmt.Sprintf("{metricsAddr: '0', probeAddr: '0', artifacts: {mirror: %q, cacheDir: %q}}", r.Mirror.URL, r.CacheDir())
	keys := map[string]yaml.Node{}
	for _, text := range append([]string{base}, overlays...) {
		if err := yaml.Unmarshal([]byte(text), &keys); err != nil {
			return "", err
		}
	}
	file, err := os.CreateTemp(r.Dir, "config-*.yaml")
	if err != nil {
		return "", err
	}
	defer file.Close()
	return file.Name(), yaml.NewEncoder(file).Encode(keys)
}

// StartController starts a controller with WriteConfig's file. It runs until it is stopped, or the lab ends.
func (r *Rig) StartController(ctx context.Context, overlays ...string) (*Controller, error) {
	return r.StartControllerOf(ctx, "machina", overlays...)
}

// StartControllerOf is StartController with another of the lab's programs, such as an earlier release.
func (r *Rig) StartControllerOf(ctx context.Context, program string, overlays ...string) (*Controller, error) {
	config, err := r.WriteConfig(overlays...)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := r.Cluster.ServiceAccountKubeconfig(ctx, v1alpha3.Namespace, "machina")
	if err != nil {
		return nil, err
	}
	c, err := StartController(filepath.Join(r.BinDir, program), config, kubeconfig, filepath.Join(r.Dir, "machina.log"))
	if err == nil {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha3.Namespace, Name: v1alpha3.LeaderLease}}
		c.freeLease = func() { _ = r.Client.Delete(context.Background(), lease) } // otherwise it runs out
	}
	return c, err
}

// StartController runs the program against any cluster.
func StartController(program, config, kubeconfig, logFile string) (*Controller, error) {
	c := &Controller{LogFile: logFile, ended: make(chan struct{})}
	log, err := os.OpenFile(c.LogFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	c.cmd = exec.Command(program, "controller", "--config", config, "--kubeconfig", kubeconfig)
	c.cmd.Stdout, c.cmd.Stderr = log, log
	if err := c.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = c.cmd.Wait() // ExitCode tells
		close(c.ended)
	}()
	return c, nil
}

// PID is the controller's process.
func (c *Controller) PID() int { return c.cmd.Process.Pid }

// Ended reports whether the process has exited.
func (c *Controller) Ended() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

// Stop sends SIGTERM, and returns the exit code.
func (c *Controller) Stop() int { return c.end(syscall.SIGTERM) }

// Crash is kill -9. The next controller waits until the lease has run out.
func (c *Controller) Crash() { c.end(syscall.SIGKILL) }

// Kill is Crash without that wait.
func (c *Controller) Kill() {
	if c.Crash(); c.freeLease != nil {
		c.freeLease()
	}
}

func (c *Controller) end(signal os.Signal) int {
	_ = c.cmd.Process.Signal(signal) // it may have ended already
	<-c.ended
	return c.cmd.ProcessState.ExitCode()
}
