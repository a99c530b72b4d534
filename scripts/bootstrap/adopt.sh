# shellcheck shell=sh
# Hands a node from another tool's kubelet to machina's, and back. The old one's files stay where they are.

OWN_KUBECONFIG=/var/lib/kubelet/kubeconfig

# take_kubeconfig FILE keeps the way to the API server that the node has, which may be through a proxy of its own.
take_kubeconfig() {
	[ "$1" != "$OWN_KUBECONFIG" ] || return 0
	(umask 077 && cat "$1" >"$OWN_KUBECONFIG.machina-new")
	flush "$OWN_KUBECONFIG.machina-new"
	mv -f "$OWN_KUBECONFIG.machina-new" "$OWN_KUBECONFIG"
}

# keep_kubeconfig FILE is for the undoing of give_back.
keep_kubeconfig() { [ -f "$OWN_KUBECONFIG" ] || [ ! -f "$1" ] || take_kubeconfig "$1"; }

# give_back KUBECONFIG
give_back() {
	step configure
	drop_host
	# shellcheck disable=SC2013 # no path holds white space, and the list changes on the way
	for path in $(cat "$STATE/files"); do
		echo "removing $path"
		drop_file "$path"
	done
	remove_extras
	[ "$1" = "$OWN_KUBECONFIG" ] || rm -f "$OWN_KUBECONFIG"
	start_kubelet
	rm -f "$RELEASES"/*/current
}
