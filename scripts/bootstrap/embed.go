// Package bootstrap holds the shell that runs on hosts.
//
// Each file defines the functions of one step, in POSIX sh, and runs nothing itself. A command is lib.sh,
// the files it needs, its values as quoted variables, and then the calls. Names in capitals come from the controller.
package bootstrap

import "embed"

// Files holds the scripts.
//
//go:embed *.sh
var Files embed.FS
