# shellcheck shell=sh
# Reboots the host, late enough for the reply to get out.

reboot_soon() {
	[ "$(property machina-reboot ActiveState)" != active ] || return 0
	systemd-run --quiet --collect --unit=machina-reboot --description='reboot asked for by machina' \
		/bin/sh -c 'sleep 0.5; exec systemctl reboot'
}
