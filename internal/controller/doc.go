// Package controller wires the reconcilers to a cluster and runs them.
package controller
