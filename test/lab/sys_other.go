//go:build !linux

package lab

import (
	"os"
	"syscall"
)

// These let the package compile everywhere. Its entry points return ErrUnsupported before using them.

func tryLock(*os.File) (bool, error)        { return false, ErrUnsupported }
func ownSession() *syscall.SysProcAttr      { return nil }
func signalGroup(int, syscall.Signal) error { return ErrUnsupported }
