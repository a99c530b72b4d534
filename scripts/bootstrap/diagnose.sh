# shellcheck shell=sh
# Gathers what explains a node that is not Ready.

# last_exit UNIT prints "code=exited, status=2" or the like. The unit's properties forget it at each restart.
last_exit() {
	journalctl --no-pager --quiet -o cat -u "$1" --since "@$(($(date +%s) - 60))" 2>/dev/null |
		sed -n "s/^$1.service: Main process exited, //p" | tail -n 1
}

diagnose() {
	for unit in containerd kubelet; do
		[ "$(property "$unit" LoadState)" = loaded ] || continue
		state=$(property "$unit" SubState)
		[ "$state" = running ] || reply unit_down "$unit $state"
		reply "${unit}_exit" "$(last_exit "$unit")"
		# A kubelet that is starting again prints pages of information, which would hide why it stopped.
		journal "$unit" 400 | sed '/^[IW][0-9]\{4\} /d' | tail -n 40 | tail -c 16384 | reply_text "${unit}_log"
	done
	reply free_kib "$(df -Pk /var/lib/kubelet 2>/dev/null | sed -n '2s/  */ /gp' | cut -d' ' -f4)"
}
