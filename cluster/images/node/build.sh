#!/bin/sh
# Builds a node's bootable disk for amd64, with no Docker, loop device or VM.
#
#   build.sh PROGRAMS DISK
#
# PROGRAMS is a folder with kubelet and kubeadm. DISK is the qcow2 file to write.
set -eu
: "${SUITE:=trixie}" "${ROOT_SIZE:=8G}" "${PACKAGES:=}" "${MIRRORS:=}"
export PATH="$PATH:/usr/sbin:/sbin"

refuse() { echo "cannot build the node image: $*" >&2 && exit 1; }
[ $# -eq 2 ] || refuse "usage: $0 PROGRAMS DISK"
[ "$(id -u)" -eq 0 ] || refuse "it needs root, to keep the owners of the image's files"
[ "$(uname -m)" = x86_64 ] || refuse "it is for amd64, and needs such a machine"
for program in mmdebstrap mkfs.ext4 sfdisk qemu-img; do
	command -v $program >/dev/null ||
		refuse "$program is missing (apt-get install mmdebstrap debian-archive-keyring e2fsprogs fdisk qemu-utils)"
done

programs=$1 disk=$2 here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root

case $SUITE in
noble | resolute)
	# NVIDIA's driver container downloads the running kernel's headers. Ubuntu's
	# archive keeps those of its generic kernel longer than those of its cloud kernels.
	: "${KERNEL:=linux-image-virtual initramfs-tools}" "${MIRRORS:=$work/sources.list}"
	for pocket in "$SUITE" "$SUITE-updates" "$SUITE-security"; do
		echo "deb [signed-by=/usr/share/keyrings/ubuntu-archive-keyring.gpg] http://archive.ubuntu.com/ubuntu $pocket main universe"
	done >"$work/sources.list"
	;;
*) : "${KERNEL:=linux-image-cloud-amd64}" ;;
esac

# Its own mount namespace, so that an interrupted build leaves no mount behind.
# shellcheck disable=SC2016,SC2086
unshare --mount mmdebstrap --mode=root --variant=apt \
	--include="$KERNEL grub-pc-bin systemd-sysv systemd-resolved systemd-timesyncd udev dbus kmod procps" \
	--include="cloud-init netplan.io openssh-server sudo ca-certificates curl e2fsprogs nfs-common" \
	--include="containerd runc iproute2 iptables conntrack ethtool $PACKAGES" \
	--dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*/*' \
	"$SUITE" "$root" $MIRRORS

minor=$("$programs/kubelet" --version | cut -d. -f2)
if [ "$minor" -ge 37 ] && chroot "$root" dpkg-query -W -f '${Version}' containerd | grep -q '^1\.'; then
	refuse "Kubernetes v1.$minor needs containerd 2, which $SUITE lacks: choose another SUITE"
fi

cp -R "$here/root/." "$root"
install -m 755 "$programs/kubelet" "$programs/kubeadm" "$root/usr/bin"
mkdir -p "$root/etc/kubernetes/manifests" "$root/opt/cni/bin"
chroot "$root" systemctl enable kubelet containerd systemd-networkd systemd-resolved
ln -sf ../run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
# What must differ between nodes is made at the first boot.
rm -f "$root"/etc/ssh/ssh_host_* "$root/etc/hostname" "$root/var/lib/dbus/machine-id"
: >"$root/etc/machine-id"

# The serial console comes last, so it gets cloud-init's output, which Skerry reads.
boot=$([ -L "$root/vmlinuz" ] || echo /boot)
cat >"$root/boot/embedded.cfg" <<-END
	set root=(hd0,msdos1)
	linux $boot/vmlinuz root=LABEL=root ro console=tty0 console=ttyS0,115200
	initrd $boot/initrd.img
	boot
END
chroot "$root" grub-mkimage --format=i386-pc --prefix=/boot --config=/boot/embedded.cfg --output=/boot/core.img \
	biosdisk part_msdos ext2 linux

# The first mebibyte holds the partition table and GRUB, and the rest the root.
mkfs.ext4 -q -L root -d "$root" -E offset=1048576 "$work/disk" "$ROOT_SIZE"
truncate --size="$ROOT_SIZE" "$work/disk"
truncate --size=+1M "$work/disk"
echo 'start=2048, bootable' | sfdisk --quiet "$work/disk"
dd if="$root/usr/lib/grub/i386-pc/boot.img" of="$work/disk" bs=440 count=1 conv=notrunc status=none
dd if="$root/boot/core.img" of="$work/disk" bs=512 seek=1 conv=notrunc status=none
qemu-img convert -f raw -O qcow2 "$work/disk" "$disk"
