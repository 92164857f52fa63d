// Package network is the sandbox's network: a bridge in a namespace with no
// route out, and what a Kubernetes host runs on one, namely Service addresses,
// DNS and an ingress controller. Every sandbox has a namespace of its own, so
// all of them use the same addresses.
package network

import (
	"fmt"
	"net/netip"
	"sync"
)

// Bridge is the link that machines are attached to.
const Bridge = "skerry0"

var (
	// Gateway is the supervisor's address on the bridge. The host's API,
	// resolver and registry listen there.
	Gateway = netip.MustParseAddr("10.200.0.1")
	// IngressAddress is where the ingress controller listens.
	IngressAddress = netip.MustParseAddr("10.202.0.1")

	// Machines is the bridge's subnet.
	Machines = netip.MustParsePrefix("10.200.0.0/16")
	// Pods is for the supervisor's processes that play pods of the host.
	Pods = netip.MustParsePrefix("10.201.0.0/16")
	// LoadBalancers is for the host's LoadBalancer Services.
	LoadBalancers = netip.MustParsePrefix("10.202.0.0/16")
	// Services is the host's Service range.
	Services = netip.MustParsePrefix("10.96.0.0/16")
)

// A Pool lends the addresses of a subnet, but for the first, which is a
// gateway's. It goes round, so that an address is reused as late as possible.
type Pool struct {
	prefix netip.Prefix

	mu    sync.Mutex
	last  netip.Addr
	taken map[netip.Addr]bool
}

// NewPool returns a pool with every address free.
func NewPool(prefix netip.Prefix) *Pool {
	return &Pool{prefix: prefix, last: prefix.Addr().Next(), taken: map[netip.Addr]bool{}}
}

// Take returns a free address.
func (p *Pool) Take() (netip.Addr, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for range 1 << (p.prefix.Addr().BitLen() - p.prefix.Bits()) {
		p.last = p.last.Next()
		if broadcast := !p.prefix.Contains(p.last.Next()); broadcast {
			p.last = p.prefix.Addr().Next().Next()
		}
		if !p.taken[p.last] {
			p.taken[p.last] = true
			return p.last, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("no address is left in %s", p.prefix)
}

// Release frees an address.
func (p *Pool) Release(addr netip.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.taken, addr)
}
