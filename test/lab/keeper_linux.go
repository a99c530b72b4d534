package lab

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// keep runs the worker and, however that or the launcher ends, leaves nothing of the lab behind.
func keep(dir string) error {
	// Anywhere else, killAll would end every process of the machine.
	if os.Getpid() != 1 {
		return fmt.Errorf("%s is for the lab's own use: unset it", stageVariable)
	}
	syscall.CloseOnExec(lifelineFD)
	syscall.CloseOnExec(lockFD)
	claim := os.NewFile(lockFD, dir)

	err := runWorker(dir, os.NewFile(lifelineFD, "lifeline"))
	killAll()
	reapUntil(0)
	if removeErr := removeLab(dir, claim); removeErr != nil {
		return removeErr
	}
	return err
}

func runWorker(dir string, lifeline io.Reader) error {
	signals := notify()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if _, err := lifeline.Read(make([]byte, 1)); err != nil {
		return exitStatus(1)
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the lab's mounts private: %w", err)
	}
	if err := syscall.Mount("proc", "/proc", "proc", 0, ""); err != nil {
		return fmt.Errorf("mount the lab's /proc: %w", err)
	}
	syscall.Umask(0o022)

	worker := stageCommand(workerStage, dir)
	// The worker's mounts end with it, so the keeper finds only plain files to remove.
	worker.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS}
	if err := worker.Start(); err != nil {
		return fmt.Errorf("enter the lab: %w", err)
	}
	go relay(signals, worker.Process)
	go func() {
		_, _ = io.Copy(io.Discard, lifeline) // an error too means that the launcher is gone
		killAll()
	}()
	return statusOf(reapUntil(worker.Process.Pid))
}

// killAll kills every other process in the lab's PID namespace.
func killAll() {
	_ = syscall.Kill(-1, syscall.SIGKILL) // there may be none
}

// reapUntil collects children, adopted ones included, until pid has ended or none is left.
func reapUntil(pid int) syscall.WaitStatus {
	for {
		var status syscall.WaitStatus
		ended, err := syscall.Wait4(-1, &status, 0, nil)
		if ended == pid || errors.Is(err, syscall.ECHILD) {
			return status
		}
	}
}
