# shellcheck shell=sh
# Reads how a kubelet that another tool set up is run, and changes nothing.

survey() {
	for unit in k3s k3s-agent rke2-agent rke2-server k0sworker k0scontroller snap.microk8s.daemon-kubelite; do
		case $(property "$unit" ActiveState) in active | activating) reply distribution "$unit" ;; esac
	done
	pid=$(property kubelet MainPID)
	[ "${pid:-0}" != 0 ] || return 0
	reply_text command_line <"/proc/$pid/cmdline"
	reply kubelet_version "$(timeout 10 "/proc/$pid/exe" --version 2>/dev/null || true)"
}

# read_kubelet_config FILE FOLDER, either of which may be empty.
read_kubelet_config() {
	[ -z "$1" ] || reply_text kubelet_config <"$1"
	[ -n "$2" ] || return 0
	find "$2/" -name '*.conf' ! -type d | sort | while IFS= read -r file; do reply_text kubelet_config <"$file"; done
}

# list_static_pods PATH
list_static_pods() {
	[ -e "$1" ] || return 0
	find -L "$1" -maxdepth 1 -type f ! -name '.*' | while IFS= read -r file; do reply static_pod "${file##*/}"; done
}

# read_link KUBECONFIG [GOAL]
read_link() {
	[ ! -f "$1" ] || show_kubeconfig "$1"
	[ ! -f "$STATE/goals/$2/tree/etc/machina/client-ca.crt" ] || reply_text client_ca <"$STATE/goals/$2/tree/etc/machina/client-ca.crt"
}

# show_kubeconfig FILE leaves the credentials out.
show_kubeconfig() { grep -vE 'key-data:|token:|password:' "$1" | reply_text kubeconfig; }

# survey_old_kubelet reads the units that would run kubelet without machina's files.
survey_old_kubelet() {
	units=
	for file in "$STATE/displaced/etc/systemd/system/kubelet.service" /usr/local/lib/systemd/system/kubelet.service /usr/lib/systemd/system/kubelet.service /lib/systemd/system/kubelet.service; do
		if [ -z "$units" ] && [ -f "$file" ]; then units=$file; fi
	done
	[ -n "$units" ] || return 0
	for file in $(property kubelet DropInPaths); do
		ours "$file" || units="$units $file"
	done
	# shellcheck disable=SC2086 # a list of paths
	set -- $units
	program=$(sed -n 's/^ExecStart=[-@+!]*\(\/[^ ]*\).*/\1/p' "$@" | tail -n 1)
	reply program "$program"
	reply kubelet_version "$(timeout 10 "$program" --version 2>/dev/null || true)"
	sed -n 's/^EnvironmentFile=-\{0,1\}//p' "$@" | while read -r file; do cat "$file" 2>/dev/null || true; echo; done |
		cat "$@" - | grep -v '^[[:space:]]*#' | grep -oE -e "--[a-z_-]+=[^ \"']+" | reply_text flags
}
