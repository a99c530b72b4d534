# shellcheck shell=sh
# Mends what an earlier release left on the host. Nothing here restarts anything.

migrate() {
	# 09cfaa1 let everyone read a hosts.toml that has a mirror's password. The stored copy is what a repair goes by.
	for stored in "$STATE"/goals/*/tree/etc/containerd/certs.d/*/hosts.toml; do
		if [ "$(stat -c %a "$stored" 2>/dev/null)" = 644 ] && grep -q '^\[host\..https\{0,1\}://[^/]*@' "$stored"; then
			path=/etc/${stored#*/tree/etc/}
			if same_text "$stored" "$path"; then chmod 600 "$path"; fi
			chmod 600 "$stored"
		fi
	done
}
