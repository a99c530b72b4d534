#!/bin/bash
# Turns the fresh Debian tree in ROOT into the image that all lab hosts share. USER may sudo.
#
#   prepare-image.sh ROOT USER
set -euo pipefail
root=${1:?} user=${2:?}

# Each host gets an identity of its own.
rm -f "$root"/etc/ssh/ssh_host_* "$root"/etc/dropbear/dropbear_*_host_key "$root/var/lib/dbus/machine-id"
: >"$root/etc/machine-id"

chroot "$root" useradd --create-home --shell /bin/bash "$user"
echo "$user ALL=(ALL) NOPASSWD: ALL" >"$root/etc/sudoers.d/$user"
chmod 0440 "$root/etc/sudoers.d/$user"
install -d -m 0700 "$root/root/.ssh"
for_user=(chroot "$root" install -o "$user" -g "$user")
"${for_user[@]}" -d -m 0700 "/home/$user/.ssh"
"${for_user[@]}" -m 0600 /dev/null "/home/$user/.ssh/authorized_keys"

# Unlike the journal, a file can be read while the host is off.
echo 'SSHD_OPTS="-E /var/log/sshd.log"' >"$root/etc/default/ssh"

# These would act on the kernel or the disk that hosts share with the machine, or only waste time.
chroot "$root" systemctl mask \
  systemd-binfmt.service proc-sys-fs-binfmt_misc.automount systemd-modules-load.service \
  systemd-pstore.service sys-kernel-{config,debug,tracing}.mount sys-fs-fuse-connections.mount \
  dev-hugepages.mount e2scrub_reap.service getty.target \
  {apt-daily,apt-daily-upgrade,dpkg-db-backup,e2scrub_all,fstrim,man-db}.timer
