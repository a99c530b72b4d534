// Command kubectl-create-machine is what kubectl runs for `kubectl create machine`.
package main

import "unbounded-kube.io/machina/internal/cli"

func main() { cli.Main(cli.Plugin()) }
