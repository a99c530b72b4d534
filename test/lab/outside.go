package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// Stop ends the named lab from outside, and waits until it is gone.
func Stop(ctx context.Context, name string) error {
	dir, record, err := findLab(name)
	if err != nil {
		return err
	}
	launcher, err := os.FindProcess(record.LauncherPID)
	if err != nil {
		return err
	}
	if err := launcher.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("stop lab %s: %w", name, err)
	}
	return await(ctx, "lab "+name+" to end", func(context.Context) (bool, error) { return !exists(dir), nil })
}

// Shell returns a command that runs program as root on a host of the named lab, from outside.
func Shell(name, host string, program ...string) (*exec.Cmd, error) {
	dir, record, err := findLab(name)
	if err != nil {
		return nil, err
	}
	pid, err := os.ReadFile(filepath.Join(dir, "hosts", host, "pid"))
	if err != nil {
		return nil, fmt.Errorf("lab %s has no running host named %s", name, host)
	}
	// The host's PID has a meaning only in the lab's namespaces.
	args := []string{"--target", strconv.Itoa(record.KeeperPID), "--pid", "--mount", "nsenter"}
	args = append(args, enterHost(string(pid))...)
	args = append(args, "TERM="+os.Getenv("TERM"))
	return exec.Command("nsenter", append(args, program...)...), nil
}

// Inside returns a command that runs program in the named lab's network, where its addresses lead to its hosts
// and no other address leads anywhere. The program sees the machine's files, and the lab's cluster as its own.
func Inside(name string, program ...string) (*exec.Cmd, error) {
	dir, record, err := findLab(name)
	if err != nil {
		return nil, err
	}
	args := []string{"--target", strconv.Itoa(record.KeeperPID), "--net", "env", "KUBECONFIG=" + filepath.Join(dir, "cluster", adminKubeconfig),
		"PATH=" + filepath.Join(dir, "bin") + ":" + os.Getenv("PATH")}
	return exec.Command("nsenter", append(args, program...)...), nil
}

func findLab(name string) (dir string, record labRecord, err error) {
	if err := checkName("lab", name); err != nil {
		return "", record, err
	}
	labs, err := cacheDir("labs")
	if err != nil {
		return "", record, err
	}
	dir = filepath.Join(labs, name)
	claim, err := tryClaim(dir)
	if claim != nil {
		claim.Close()
	}
	if claim != nil || errors.Is(err, fs.ErrNotExist) {
		return "", record, fmt.Errorf("no lab named %s is running for this user", name)
	}
	if err == nil {
		record, err = readRecord(dir)
	}
	return dir, record, err
}
