#!/bin/bash
# Installs packages in the Debian tree in ROOT, without starting their services. It needs mount and PID namespaces of its own.
#
#   add-packages.sh ROOT PACKAGES SUITE NEXT_SUITE PACKAGES_OF_NEXT_SUITE
set -euo pipefail
root=${1:?} suite=${3:?} next=${4:?}
read -ra packages <<<"$2"
read -ra newer <<<"$5"

mount -t proc -o ro proc "$root/proc"
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod +x "$root/usr/sbin/policy-rc.d"
# It fetches packages in the way that this machine is set up to.
cp --remove-destination /etc/resolv.conf "$root/etc/resolv.conf"
apt-config dump Acquire >"$root/etc/apt/apt.conf.d/machine"

apt() { DEBIAN_FRONTEND=noninteractive chroot "$root" apt-get --yes --no-install-recommends "$@"; }

if ((${#newer[@]})); then
  sed -n "s/ $suite main/ $next main/p" "$root/etc/apt/sources.list" >"$root/etc/apt/sources.list.d/next.list"
  printf 'Package: *\nPin: release n=%s\nPin-Priority: 100\n' "$next" >"$root/etc/apt/preferences.d/next"
fi
apt update
((${#newer[@]} == 0)) || apt install --target-release "$next" "${newer[@]}"
apt install "${packages[@]}"
apt clean
rm -rf "$root/usr/sbin/policy-rc.d" "$root/etc/apt/apt.conf.d/machine" "$root"/var/lib/apt/lists/*_*
