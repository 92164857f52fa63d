package catalog

// VXLANPort is the UDP port of a new cluster's pod network. A host's Cilium drops
// what its pods, and so its VMs, send to its own tunnel port. This one is none
// of those that host networks use: 8472, 4789 and 6081.
const VXLANPort = 18472
