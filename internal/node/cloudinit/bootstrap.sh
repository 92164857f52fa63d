#!/bin/sh
# Turns this VM into a node. The arguments are the cloud-init modules that the
# node group's cloudInit uses. Lines that start with "skerry:" are read from
# the console to tell where a node is stuck.

begin() { stage=$1; echo "skerry: stage=$stage"; }
report() { echo "skerry: stage=$stage failed: $*"; }
fail() { report "$@"; exit 1; }

# move_to_disk keeps what the directory holds, such as preloaded images.
move_to_disk() {
	target=/var/lib/skerry/${1##*/}
	mkdir -p "$1" "$target" &&
		cp -a "$1/." "$target" &&
		mount -o bind "$target" "$1" &&
		echo "$target $1 none bind 0 0" >>/etc/fstab
}

# An unattended upgrade restarts containerd, and may install a kernel for which
# the GPU driver was not built. Nodes are updated by being replaced.
[ ! -d /etc/apt/apt.conf.d ] || echo 'APT::Periodic::Enable "0";' >/etc/apt/apt.conf.d/99-skerry

begin disk
mountpoint -q /var/lib/skerry || fail "the ephemeral disk is not mounted"
systemctl stop kubelet containerd
# The kubelet counts pods' logs as its own disk's, and would not see them fill the root.
for dir in /var/lib/kubelet /var/lib/containerd /var/log/pods; do
	mountpoint -q $dir || move_to_disk $dir || fail "cannot move $dir to the ephemeral disk"
done
systemctl start containerd || fail "containerd does not start"

begin cloudInit
# cloud-init carries on past a failed module, and says so only in its log.
for module; do
	if tr - _ </var/log/cloud-init.log | grep -q "Running module $module (.*) failed"; then
		fail "cloud-init's module $module failed"
	fi
done
if [ -e /etc/skerry/runcmd.sh ]; then
	sh /etc/skerry/runcmd.sh /run/skerry-runcmd </dev/null ||
		fail "status $? from runcmd[$(cat /run/skerry-runcmd)]"
fi

begin join
attempts=20
until
	# Cilium replaces kube-proxy, so some images leave conntrack out. kubeadm
	# 1.30 demands crictl, and a worker's join does not use it.
	kubeadm join --config /etc/skerry/join.yaml --ignore-preflight-errors FileExisting-conntrack,FileExisting-crictl >/run/skerry-join 2>&1
do
	cat /run/skerry-join
	report "$(grep -E '\[ERROR|^error|not found' /run/skerry-join | tail -n 1)"
	attempts=$((attempts - 1))
	[ $attempts -gt 0 ] || exit 1
	sleep 10
	# What a half-done join leaves would fail the next one's preflight checks.
	systemctl stop kubelet
	rm -rf /etc/kubernetes/kubelet.conf /etc/kubernetes/bootstrap-kubelet.conf /etc/kubernetes/pki/ca.crt
done
cat /run/skerry-join
rm -f /etc/skerry/join.yaml
begin joined
