# shellcheck shell=sh
# Notes what was on the host before machina, so that a reset leaves it there.

# What kubelet, containerd and the CNI plugins fill.
KUBELET_DATA="/var/lib/kubelet /usr/libexec/kubernetes"
RUNTIME_DATA="/var/lib/containerd /run/containerd /run/nri /var/lib/cni"

note_what_is_here() {
	for directory in $KUBELET_DATA $RUNTIME_DATA; do
		[ -d "$directory" ] || continue
		echo "$directory"
		find "$directory/" -mindepth 1 -maxdepth 1
	done >"$STATE/found"
	: >"$STATE/files"
	# containerd creates these if they are missing. What is put in them is the operator's.
	for directory in /etc/cni /etc/cni/net.d; do
		[ -d "$directory" ] || echo "$directory"
	done >"$STATE/directories"
	sync "$STATE/found"
}
