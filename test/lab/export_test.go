package lab

import (
	"io/fs"
	"os"
	"path/filepath"
)

// MemoryLimit is what the kernel has for the host's group, which the host itself cannot see.
func (h *Host) MemoryLimit() (string, error) {
	for _, dir := range h.cgroups().with(memoryLimitFile()) {
		limit, err := os.ReadFile(filepath.Join(dir, memoryLimitFile()))
		return string(limit), err
	}
	return "", fs.ErrNotExist
}
