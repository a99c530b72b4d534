#!/bin/bash
# Turns the fresh Debian tree in DIR/root into DIR/disk, DIR/kernel and DIR/initrd.
#
#   prepare-vm.sh DIR ADDRESS GATEWAY HOST_IMAGE HOST_IMAGE_COPY
set -euo pipefail
dir=${1:?} address=${2:?} gateway=${3:?} image=${4:?} copy=${5:?}
root=$dir/root

echo vm >"$root/etc/hostname"
echo '127.0.0.1 localhost' >"$root/etc/hosts"
rm -f "$root/etc/resolv.conf"
echo "nameserver $gateway" >"$root/etc/resolv.conf"
printf '[Match]\nName=eth0\n[Network]\nAddress=%s/16\nGateway=%s\n' "$address" "$gateway" >"$root/etc/systemd/network/lab.network"
chroot "$root" systemctl enable systemd-networkd

mkdir -p "$root/etc/cni/net.d"
echo '{"cniVersion": "1.0.0", "name": "vm", "plugins": [{"type": "bridge", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "ranges": [[{"subnet": "192.168.0.0/24"}]]}}]}' >"$root/etc/cni/net.d/10-lab.conflist"

# Swap must have no holes, and mke2fs makes one of every block of zeros.
head -c 64M /dev/urandom >"$root/swap"
chmod 600 "$root/swap"
mkswap --quiet "$root/swap"
echo '/swap none swap sw 0 0' >"$root/etc/fstab"

cp -a "$image" "$root$copy"
mv "$root"/boot/vmlinuz-* "$dir/kernel"
mv "$root"/boot/initrd.img-* "$dir/initrd"
mke2fs -q -t ext4 -d "$root" "$dir/disk" 6G
rm -rf --one-file-system "$root"
