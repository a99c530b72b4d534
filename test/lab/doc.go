// Package lab runs a real Kubernetes control plane and real systemd hosts on one Linux machine, in
// namespaces that have no route out. It knows nothing of machina. docs/lab.md is its manual.
package lab

import "errors"

// ErrUnsupported is wrapped by errors which mean that this machine or user cannot run the lab.
var ErrUnsupported = errors.New("the lab cannot run here")
