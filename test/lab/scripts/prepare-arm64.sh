#!/bin/bash
# Makes DIR/root, a tree that boots, from the unpacked arm64 packages in FILES. USER may sudo.
# Their own set-up scripts cannot run on this machine, so this does the part of their work that a node needs.
#
#   prepare-arm64.sh DIR FILES USER
set -euo pipefail
dir=${1:?} files=${2:?} user=${3:?}
root=$dir/root
cp -a --reflink=auto "$files" "$root"
rm -rf "$root/usr/sbin/runc" "$root/usr/bin/runc" "$root/var/cache/apt"

cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
echo "$user:*:1000:100::/home/$user:/bin/bash" >>"$root/etc/passwd"
systemd-sysusers --root="$root"
echo "$user ALL=(ALL) NOPASSWD: ALL" >"$root/etc/sudoers.d/$user"
install -d -o 1000 "$root/home/$user" "$root/home/$user/.ssh"
for part in auth account password session session-noninteractive; do
  echo "${part%-*} required pam_permit.so" >"$root/etc/pam.d/common-$part"
done

echo 'PasswordAuthentication no' >"$root/etc/ssh/sshd_config"
mkdir -p "$root/etc/systemd/system/multi-user.target.wants" "$root/etc/systemd/network"
ln -s /usr/lib/systemd/system/ssh.service "$root/etc/systemd/system/multi-user.target.wants/"
ln -s /dev/null "$root/etc/systemd/system/systemd-firstboot.service"
for program in iptables{,-save,-restore} ip6tables{,-save,-restore}; do
  ln -s xtables-nft-multi "$root/usr/sbin/$program"
done

kernel=$(ls "$root/usr/lib/modules")
depmod --basedir "$root" "$kernel"

# The initrd loads the modules for the disk, and mounts it.
initrd=$dir/initrd
mkdir -p "$initrd"/{dev,root}
cp "$root/usr/bin/busybox" "$initrd/"
{
  echo '#!/busybox sh'
  modprobe --dirname "$root" --set-version "$kernel" --config /dev/null --show-depends --all virtio_pci virtio_blk ext4 |
    while read -r verb module _; do
      name=$(basename "$module" .xz)
      [[ $verb == insmod && ! -e $initrd/$name ]] || continue
      xz --decompress --force --stdout "$module" >"$initrd/$name"
      echo "/busybox insmod /$name"
    done
  echo '/busybox mount -t devtmpfs dev /dev && /busybox mount -t ext4 /dev/vda /root && exec /busybox switch_root /root /sbin/init'
} >"$initrd/init"
chmod +x "$initrd/init"
(cd "$initrd" && find . | cpio --quiet --create --format=newc) >"$root/boot/initrd.img-$kernel"
rm -r "$initrd"
