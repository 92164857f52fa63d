package ovh

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/netip"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/skerry-dev/skerry/functions/cluster"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/names"
)

const (
	defaultSubnet = "192.168.0.0/20"

	// AnnotationVLAN, on a cluster, chooses its private network's VLAN. Each
	// network of a project needs its own, and two derived ones may collide.
	AnnotationVLAN = names.Prefix + "ovh-vlan"
	maxVLAN        = 4000
)

// minor returns the minor that the cluster is to reach.
func (h *hosted) minor() (string, error) {
	minor := cmp.Or(h.spec.Version, h.Observed(cluster.KeyControlPlane).Text("metadata", "annotations", names.AnnotationTargetMinor), h.Catalog.DefaultVersion)
	if running := h.runningMinor(); minor < running {
		return minor, fmt.Errorf("spec.version is below the running %s: a cluster cannot be downgraded, so keep its minor or choose a higher one", running)
	}
	if _, err := h.Catalog.InUse(minor == h.Observed(cluster.KeyControlPlane).Text("metadata", "annotations", names.AnnotationTargetMinor)).Version(minor); err != nil {
		return minor, fmt.Errorf("spec.version: %w", err)
	}
	return minor, nil
}

func (h *hosted) cluster(minor string) compose.Child {
	// OVHcloud upgrades by one minor at a time.
	step := minor
	if running, err := version.ParseGeneric(h.runningMinor()); err == nil {
		step = min(minor, fmt.Sprintf("v1.%d", running.Minor()+1))
	}
	name := h.Owner.ControlPlane()
	child := h.NewChild(cluster.KeyControlPlane, clusterKind, name, managed[kube]{
		ForProvider: kube{
			Project: h.site.Project, Region: h.site.Region, Name: name, Version: strings.TrimPrefix(step, "v"),
			Network: reference{name}, Subnet: reference{name},
		},
		ConnectionSecret: &reference{h.Owner.OVHConnection()},
	})
	child.Annotations[names.AnnotationTargetMinor] = minor
	return child
}

func (h *hosted) network() ([]compose.Child, error) {
	name := h.Owner.ControlPlane()
	vlan := 2 + int(crc32.ChecksumIEEE([]byte(name))%(maxVLAN-1))
	if chosen := h.Composite.Text("metadata", "annotations", AnnotationVLAN); chosen != "" {
		var err error
		if vlan, err = strconv.Atoi(chosen); err != nil || vlan < 0 || vlan > maxVLAN {
			return nil, fmt.Errorf("the annotation %s must be a number from 0 to %d", AnnotationVLAN, maxVLAN)
		}
	}
	prefix, err := netip.ParsePrefix(h.site.Subnet)
	if err != nil || !prefix.Addr().Is4() {
		return nil, fmt.Errorf("the Catalog's ovh.subnet %q is no IPv4 range: ask the platform's admin to correct it", h.site.Subnet)
	}
	prefix = prefix.Masked()

	return []compose.Child{
		h.NewChild(keyNetwork, networkKind, name, managed[network]{ForProvider: network{
			Project: h.site.Project, Name: name, Regions: []string{h.site.Region}, VLAN: vlan,
		}}),
		// The first address is the gateway's, and the last the broadcast's.
		h.NewChild(keySubnet, subnetKind, name, managed[subnet]{ForProvider: subnet{
			Project: h.site.Project, Region: h.site.Region, Network: reference{name}, DHCP: true,
			Range: prefix.String(), Start: address(prefix, 2), End: address(prefix, 1<<(32-prefix.Bits())-2),
		}}),
	}, nil
}

func address(prefix netip.Prefix, offset uint32) string {
	bytes := prefix.Addr().As4()
	binary.BigEndian.PutUint32(bytes[:], binary.BigEndian.Uint32(bytes[:])+offset)
	return netip.AddrFrom4(bytes).String()
}
