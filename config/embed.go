// Package config holds the manifests that install machina, so that the programs carry them.
package config

import "embed"

// Files are the kustomizations "default" and "external" and all that they refer to.
//
//go:embed crd default external manager rbac
var Files embed.FS
