apiVersion: v2
name: machina
description: Turns any Linux host reachable over SSH into a Kubernetes worker node.
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0"
