package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// limits bound a cgroup, so that what runs away in a lab ends there and not with the machine.
type limits struct {
	memory uint64 // in bytes, with what is written to a tmpfs
	tasks  int    // processes and threads
}

// hostLimits leave room for a node's programs and a few dozen small pods.
var hostLimits = limits{memory: 4 << 30, tasks: 4096}

// maxFileSize bounds any one file that is written in a lab. The hosts' disks are folders on the machine's.
const maxFileSize = 16 << 30

// labLimits are for a whole lab. Two that run at once leave the machine a fifth of its memory.
func labLimits() (limits, error) {
	total, err := machineMemory()
	return limits{memory: total * 2 / 5, tasks: 12288}, err
}

// limit refuses a machine on which it cannot set both limits.
func (c cgroups) limit(to limits) error {
	return errors.Join(c.set(memoryLimitFile(), strconv.FormatUint(to.memory, 10)), c.set("pids.max", strconv.Itoa(to.tasks)))
}

func memoryLimitFile() string {
	if cgroupV2() {
		return "memory.max"
	}
	return "memory.limit_in_bytes"
}

func (c cgroups) set(file, value string) error {
	for _, dir := range c.with(file) {
		return os.WriteFile(filepath.Join(dir, file), []byte(value), 0)
	}
	return fmt.Errorf("%w: its cgroups have no %s", ErrUnsupported, file)
}

// with returns the group in those hierarchies that have one of the files.
func (c cgroups) with(files ...string) (found cgroups) {
	for _, dir := range c {
		for _, file := range files {
			if exists(filepath.Join(dir, file)) {
				found = append(found, dir)
				break
			}
		}
	}
	return found
}

// confine makes the lab's cgroup, and puts this process under its limits, with all that it starts from now on.
func (l *Lab) confine() error {
	bounds, err := labLimits()
	if err != nil {
		return err
	}
	own := l.cgroups.child("control")
	if err := errors.Join(l.cgroups.create(), l.cgroups.limit(bounds), own.create(), limitFileSize(maxFileSize)); err != nil {
		return fmt.Errorf("limit the lab: %w", err)
	}
	// With cgroup v1, the control plane keeps its share of the processors.
	return own.with("pids.max", memoryLimitFile()).add(os.Getpid())
}
