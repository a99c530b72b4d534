#!/bin/bash
# Runs the model's tests once without each rule of the gate. A rule that they pass without is not tested.
set -euo pipefail
cd "$(dirname "$0")/.."
source=$PWD/internal/reconcile/gate/admit.go
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
printf '{"Replace": {"%s": "%s"}}' "$source" "$work/admit.go" >"$work/overlay.json"

status=0
mapfile -t rules < <(sed -n '/^var rules/,/^}/s/^\t\(.*\),$/\1/p' "$source")
for rule in "${rules[@]}"; do
	sed "/^\t$rule,\$/d" "$source" >"$work/admit.go"
	go test -overlay "$work/overlay.json" -failfast ./internal/reconcile/machine >"$work/log" 2>&1 || true
	if failed=$(grep -m1 -e '^--- FAIL' "$work/log"); then
		echo "without $rule: $failed"
	else
		echo "without $rule: no test fails"
		status=1
	fi
done
exit "$status"
