package network

import (
	"fmt"
	"net"
	"net/netip"
	"sync"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
)

// Setup builds the network in the caller's namespace, which must be new.
func Setup() error {
	lo, err := netlink.LinkByName("lo")
	if err != nil {
		return fmt.Errorf("cannot find the loopback link: %w", err)
	}
	if err := netlink.LinkSetUp(lo); err != nil {
		return fmt.Errorf("cannot bring the loopback link up: %w", err)
	}
	// A subnet on the loopback link is local as a whole, so any of its
	// addresses can be listened on.
	for _, prefix := range []netip.Prefix{Services, Pods, LoadBalancers} {
		if err := netlink.AddrAdd(lo, address(prefix.Addr(), prefix.Bits())); err != nil {
			return fmt.Errorf("cannot make %s local: %w", prefix, err)
		}
	}

	// A bridge with no address of its own takes one from a port, and loses it
	// with that machine.
	bridge := &netlink.Bridge{LinkAttrs: netlink.NewLinkAttrs()}
	bridge.Name, bridge.HardwareAddr = Bridge, hardwareAddress(Gateway)
	if err := netlink.LinkAdd(bridge); err != nil {
		return fmt.Errorf("cannot create the bridge: %w", err)
	}
	if err := netlink.AddrAdd(bridge, address(Gateway, Machines.Bits())); err != nil {
		return fmt.Errorf("cannot give the bridge its address: %w", err)
	}
	if err := netlink.LinkSetUp(bridge); err != nil {
		return fmt.Errorf("cannot bring the bridge up: %w", err)
	}
	return nil
}

// attached maps the address of each real machine to a process in its network namespace.
var attached sync.Map

// Attach plugs the network namespace of a process into the bridge, as eth0.
// The link goes when that namespace does.
func Attach(pid int, addr netip.Addr) error {
	bridge, err := netlink.LinkByName(Bridge)
	if err != nil {
		return fmt.Errorf("cannot find the bridge: %w", err)
	}
	ns, err := netns.GetFromPid(pid)
	if err != nil {
		return fmt.Errorf("cannot open the machine's network namespace: %w", err)
	}
	defer ns.Close()

	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MasterIndex, attrs.Flags = fmt.Sprintf("veth%d", pid), bridge.Attrs().Index, net.FlagUp
	veth := netlink.NewVeth(attrs)
	veth.PeerName, veth.PeerNamespace, veth.PeerHardwareAddr = "eth0", netlink.NsFd(ns), hardwareAddress(addr)
	if err := netlink.LinkAdd(veth); err != nil {
		return fmt.Errorf("cannot create the machine's link: %w", err)
	}
	if err := configureGuest(ns, addr); err != nil {
		return fmt.Errorf("cannot configure the machine's link: %w", err)
	}
	attached.Store(addr.String(), pid)
	return nil
}

func configureGuest(ns netns.NsHandle, addr netip.Addr) error {
	guest, err := netlink.NewHandleAt(ns)
	if err != nil {
		return err
	}
	defer guest.Close()
	var link netlink.Link
	for _, name := range []string{"lo", "eth0"} {
		if link, err = guest.LinkByName(name); err != nil {
			return err
		}
		if err := guest.LinkSetUp(link); err != nil {
			return err
		}
	}
	if err := guest.AddrAdd(link, address(addr, Machines.Bits())); err != nil {
		return err
	}
	return guest.RouteAdd(&netlink.Route{LinkIndex: link.Attrs().Index, Gw: Gateway.AsSlice()})
}

// Route sends a subnet's packets to a machine.
func Route(subnet netip.Prefix, via netip.Addr) error {
	if err := netlink.RouteAdd(&netlink.Route{Dst: address(subnet.Addr(), subnet.Bits()).IPNet, Gw: via.AsSlice()}); err != nil {
		return fmt.Errorf("cannot route %s: %w", subnet, err)
	}
	return nil
}

// AddLocal lets the caller listen on the address of a simulated machine.
func AddLocal(addr netip.Addr) error { return changeLocal(netlink.AddrReplace, addr) }

// RemoveLocal undoes AddLocal.
func RemoveLocal(addr netip.Addr) error { return changeLocal(netlink.AddrDel, addr) }

func changeLocal(change func(netlink.Link, *netlink.Addr) error, addr netip.Addr) error {
	lo, err := netlink.LinkByName("lo")
	if err == nil {
		err = change(lo, address(addr, addr.BitLen()))
	}
	if err != nil {
		return fmt.Errorf("cannot change local address %s: %w", addr, err)
	}
	return nil
}

func address(addr netip.Addr, bits int) *netlink.Addr {
	return &netlink.Addr{IPNet: &net.IPNet{IP: addr.AsSlice(), Mask: net.CIDRMask(bits, addr.BitLen())}}
}

// hardwareAddress follows the IP address, so that no neighbour table goes stale.
func hardwareAddress(addr netip.Addr) net.HardwareAddr {
	return append(net.HardwareAddr{0x02, 0x00}, addr.AsSlice()...)
}
