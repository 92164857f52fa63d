# Process 1 of a machine.
echo "This machine is a set of Linux namespaces in Skerry's sandbox."
touch /etc/fstab
mount -a
systemctl start containerd kubelet
sh /etc/sandbox/cloud-init.sh
# While it waits, a shell reaps every orphan.
while :; do sleep 3600; done
