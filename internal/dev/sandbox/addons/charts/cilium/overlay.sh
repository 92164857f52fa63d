# Connects this node's pods to those of the other nodes, through a VXLAN. The
# host's network then sees only the VMs' addresses, as it does with Cilium.
set -eu

# A node's MAC address follows from its IP address, so nothing has to be learned.
mac() { printf '02:01:%02x:%02x:%02x:%02x' $(echo "$1" | tr . ' '); }

ip link delete overlay 2>/dev/null || true
ip link add overlay address "$(mac "$NODE_IP")" up type vxlan id 1 dstport "$TUNNEL_PORT" dev eth0 nolearning

# The CNI plugin masquerades all that leaves the node. Between pods, only what
# kube-proxy has marked may be.
unmasked="POSTROUTING -t nat -s $POD_CIDR -d $POD_CIDR -m mark ! --mark 0x4000/0x4000 -j ACCEPT"
iptables -C $unmasked 2>/dev/null || iptables -I $unmasked

# Each new watch lists every node again, which repairs a command that failed.
set +e
while :; do
	timeout 60 kubectl get nodes --watch -o jsonpath='{.spec.podCIDR} {.status.addresses[?(@.type=="InternalIP")].address}{"\n"}' |
		while read -r pods node; do
			gateway=${pods%/*}
			if [ "$node" = "$NODE_IP" ]; then
				ip address replace "$gateway/32" dev overlay
			elif [ -n "$node" ]; then
				bridge fdb replace "$(mac "$node")" dev overlay dst "$node"
				ip neighbour replace "$gateway" lladdr "$(mac "$node")" dev overlay
				ip route replace "$pods" via "$gateway" dev overlay onlink
			fi
		done
	sleep 1
done
