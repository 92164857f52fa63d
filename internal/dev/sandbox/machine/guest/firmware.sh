# Gives a machine its hardware, then starts its init. This runs as process 1 of
# new namespaces, in the machine's root folder, and no mount here is seen outside.
set -eu
mount --make-rprivate /
mount --bind . .
cd "$PWD"

borrow() { mkdir -p "$2" && mount --bind -o ro "$1" "$2"; }
cover() { fake=run/fake/$(echo "$1" | tr / _) && cat >"$fake" && mount --bind "$fake" "$1"; }

mkdir -p dev proc sys run tmp root old var/log var/lib etc/cni/net.d etc/kubernetes/manifests
chmod 1777 tmp
mount -t tmpfs -o mode=755 tmpfs run
mkdir run/fake
ln -sfn /run var/run

# Programs
for dir in usr bin sbin lib lib64 etc/alternatives; do
	if [ -L /$dir ]; then
		ln -sfn "$(readlink /$dir)" $dir
	elif [ -d /$dir ]; then
		borrow /$dir $dir
	fi
done
mount --bind local usr/local
borrow "$KUBERNETES" opt/kubernetes
borrow "$RUNTIME" opt/runtime
borrow "$CNI" opt/cni/bin

# Devices: none of this machine's disks, and not its kernel log.
mount -t tmpfs -o mode=755 tmpfs dev
for device in null:1:3 zero:1:5 full:1:7 random:1:8 urandom:1:9 tty:5:0 kmsg:1:3; do
	(IFS=: && set -- $device && mknod -m 666 "dev/$1" c "$2" "$3")
done
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
if [ -n "$DISK_MOUNT" ]; then
	mkdir -p ".$DISK_MOUNT"
	mount -t ext4 -o loop,noinit_itable,nobarrier "$DISK" ".$DISK_MOUNT"
fi
if [ -n "$VOLUMES" ]; then
	mkdir -p "$VOLUMES" run/volumes
	mount --bind "$VOLUMES" run/volumes
fi

# Only the network's sysctls belong to a namespace. The others are read-only,
# and those that a kubelet insists on seem to be set already.
mount -t proc proc proc
echo "$NAME" >proc/sys/kernel/hostname
echo 1 >proc/sys/net/ipv4/ip_forward
mount --bind proc/sys/net proc/sys/net
mount --rbind proc/sys proc/sys
mount -o remount,bind,ro proc/sys
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	[ ! -e "proc/sys/${setting%=*}" ] || echo "${setting#*=}" | cover "proc/sys/${setting%=*}"
done
[ ! -e proc/sysrq-trigger ] || cover proc/sysrq-trigger </dev/null

# The size that the VM declares, less a kernel's share of memory. It is not enforced.
sed "s/^MemTotal:.*/MemTotal: $((MEMORY_KB - MEMORY_KB / 50)) kB/" /proc/meminfo | cover proc/meminfo
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 tmpfs sys/devices/system
for cpu in $(seq 0 $((CPUS - 1))); do
	mkdir -p sys/devices/system/cpu/cpu$cpu/topology
	echo $cpu >sys/devices/system/cpu/cpu$cpu/topology/core_id
	echo 0 >sys/devices/system/cpu/cpu$cpu/topology/physical_package_id
done
for list in online possible present; do
	echo "0-$((CPUS - 1))" >sys/devices/system/cpu/$list
done

if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
	mount -t cgroup2 cgroup2 sys/fs/cgroup
	# A cgroup that shares out resources may hold no process itself.
	mkdir sys/fs/cgroup/init
	echo 1 >sys/fs/cgroup/init/cgroup.procs
	for controller in $(cat sys/fs/cgroup/cgroup.controllers); do
		echo "+$controller" >sys/fs/cgroup/cgroup.subtree_control
	done
else
	mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
	for controllers in $(cut -d: -f2 proc/self/cgroup); do
		dir=sys/fs/cgroup/${controllers#name=}
		mkdir "$dir"
		mount -t cgroup -o "$(echo "$controllers" | sed 's/^name=/none,&/')" cgroup "$dir"
		for alias in $(echo "${controllers#name=}" | tr , ' '); do
			[ -e "sys/fs/cgroup/$alias" ] || ln -s "$controllers" "sys/fs/cgroup/$alias"
		done
	done
fi

printf '127.0.0.1 localhost\n%s %s\n' "$ADDRESS" "$NAME" >etc/hosts
pivot_root . old
cd /
umount -l /old
mount --make-rshared /
exec env -i PATH="$PATH" HOME="$HOME" /bin/sh /etc/sandbox/init.sh
