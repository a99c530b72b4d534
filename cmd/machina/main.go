// Command machina is the controller, and the commands that drive it.
package main

import "unbounded-kube.io/machina/internal/cli"

func main() { cli.Main(cli.Machina()) }
