# shellcheck shell=sh
# Gathers what explains a node that is not Ready.

diagnose() {
	for unit in containerd kubelet; do
		[ "$(property "$unit" LoadState)" = loaded ] || continue
		state=$(property "$unit" SubState)
		[ "$state" = running ] || reply unit_down "$unit $state"
		journal "$unit" 40 | tail -c 16384 | reply_text "${unit}_log"
	done
	reply free_kib "$(df -Pk /var/lib/kubelet 2>/dev/null | sed -n '2s/  */ /gp' | cut -d' ' -f4)"
}
