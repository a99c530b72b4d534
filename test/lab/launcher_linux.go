package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

func launch(ctx context.Context, options Options) error {
	if os.Geteuid() != 0 {
		return fmt.Errorf("%w: it needs root, to make namespaces and boot hosts", ErrUnsupported)
	}
	dir, claim, err := claimDir(ctx, options.Name)
	if err != nil {
		return err
	}
	defer claim.Close()
	stopExtras, err := serveExtras(ctx, claim)
	if err != nil {
		return errors.Join(err, removeLab(dir, claim))
	}
	defer stopExtras()

	// The keeper starts first, so that it cleans up after a launcher killed while preparing.
	keeper, lifeline, err := startKeeper(dir, claim)
	if err != nil {
		return errors.Join(err, removeLab(dir, claim))
	}
	defer lifeline.Close()

	if err = prepare(ctx, dir, keeper.Process.Pid, options); err == nil {
		go relay(notify(), keeper.Process)
		_, err = lifeline.Write([]byte{0})
	}
	if err != nil || ctx.Err() != nil {
		lifeline.Close()
	}
	if waitErr := keeper.Wait(); keeper.ProcessState == nil {
		return waitErr
	}
	// There is something left only if the keeper was killed.
	if err := errors.Join(err, removeLab(dir, claim)); err != nil {
		return err
	}
	return statusOf(keeper.ProcessState.Sys().(syscall.WaitStatus))
}

func prepare(ctx context.Context, dir string, keeperPID int, options Options) error {
	groups, err := labCgroups(filepath.Base(dir))
	if err != nil {
		return err
	}
	record := labRecord{LauncherPID: os.Getpid(), KeeperPID: keeperPID, Cgroups: groups}
	if err := record.write(dir); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return linkAssets(ctx, dir) })
	if options.Prepare != nil {
		group.Go(func() error { return options.Prepare(ctx, filepath.Join(dir, "bin")) })
	}
	return group.Wait()
}

func startKeeper(dir string, claim *os.File) (keeper *exec.Cmd, lifeline *os.File, err error) {
	keepersEnd, lifeline, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer keepersEnd.Close()

	keeper = stageCommand(keeperStage, dir, keepersEnd, claim)
	// With a session of its own, it outlives a SIGKILL to the launcher's whole process group.
	keeper.SysProcAttr = &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
	}
	if err := keeper.Start(); err != nil {
		lifeline.Close()
		if errors.Is(err, syscall.EPERM) {
			err = fmt.Errorf("%w: root may not make namespaces, as in an unprivileged container", ErrUnsupported)
		}
		return nil, nil, err
	}
	return keeper, lifeline, nil
}

func stageCommand(stage, dir string, files ...*os.File) *exec.Cmd {
	return &exec.Cmd{
		Path:  "/proc/self/exe",
		Args:  os.Args,
		Env:   append(os.Environ(), stageVariable+"="+stage, dirVariable+"="+dir),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		ExtraFiles: files,
	}
}

func notify() <-chan os.Signal {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	return signals
}

func relay(signals <-chan os.Signal, to *os.Process) {
	for received := range signals {
		_ = to.Signal(received) // it may have ended
	}
}
