package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// A daemon is a running program of the control plane.
type daemon struct {
	process *os.Process
	log     string
	ended   chan struct{}
}

// startDaemon runs program in dir, where it also logs.
func startDaemon(dir, program string, args ...string) (*daemon, error) {
	d := &daemon{log: filepath.Join(dir, filepath.Base(program)+".log"), ended: make(chan struct{})}
	log, err := os.OpenFile(d.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = []string{hostPath}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	d.process = cmd.Process
	go func() {
		_ = cmd.Wait() // the log says more
		close(d.ended)
	}()
	return d, nil
}

// check returns an error if the daemon has ended.
func (d *daemon) check() error {
	select {
	case <-d.ended:
		return fmt.Errorf("%s ends with:\n%s", filepath.Base(d.log), logTail(d.log))
	default:
		return nil
	}
}

func (d *daemon) kill() {
	_ = d.process.Kill() // it may have ended
	<-d.ended
}
