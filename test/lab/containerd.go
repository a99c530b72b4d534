package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// containerdPrograms returns a directory with static builds of the tools in tools/containerd.
func containerdPrograms(ctx context.Context) (string, error) {
	rootModule, err := command(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the checkout with go env: %w", err)
	}
	module := filepath.Join(filepath.Dir(strings.TrimSpace(string(rootModule))), "tools", "containerd")
	pins, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return "", fmt.Errorf("the lab must be started inside the checkout: %w", err)
	}

	build := []string{
		"build", "-trimpath", "-buildvcs=false", "-tags=no_btrfs,no_devmapper,no_zfs",
		"-ldflags=-s -w -X github.com/containerd/containerd/v2/version.Version=v" + ContainerdVersion,
	}
	recipe := append([]string{string(pins), runtime.GOARCH}, build...)
	return cached(ctx, "containerd", recipe, func(dir string) error {
		cmd := command(ctx, "go", append(build, "-o", dir, "tool")...)
		cmd.Dir = module
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		_, err := output(cmd)
		return err
	})
}
