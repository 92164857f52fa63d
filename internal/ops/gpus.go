package ops

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/names"
)

// A GPUMap says where the GPUs of one model are, and who has them.
type GPUMap struct {
	// Host names a separate host.
	Host string
	gpu.Summary
	Servers []GPUServer
	Advice  []string
}

// A GPUServer is one node of the host. A team is told only of its own GPUs there.
type GPUServer struct {
	Name     string
	Cordoned bool
	Held     []HeldGPU
	Free     int64
}

// A HeldGPU is one that a VM has. Cluster is empty if the VM is not Skerry's.
type HeldGPU struct {
	Team, Cluster, Node string
	Borrowed            bool
}

// MapGPUs maps every host, or with a namespace what that team may know.
func (c *Connection) MapGPUs(ctx context.Context, namespace string) (all []GPUMap, err error) {
	if namespace != "" {
		return c.mapGPUs(ctx, "", namespace)
	}
	err = c.EachHost(ctx, "", func(ctx context.Context, name string, host *Connection) error {
		found, err := host.mapGPUs(ctx, name, "")
		all = append(all, found...)
		return err
	})
	return all, err
}

// CountGPUs reports on the whole host, or with a namespace on that team's models.
func (c *Connection) CountGPUs(ctx context.Context, namespace string) (gpu.Report, error) {
	if namespace == "" {
		return gpu.HostReport(ctx, c)
	}
	return gpu.TeamReport(ctx, c, namespace)
}

func (c *Connection) mapGPUs(ctx context.Context, host, namespace string) ([]GPUMap, error) {
	report, err := c.CountGPUs(ctx, namespace)
	if err != nil || len(report) == 0 {
		return nil, err
	}
	nodes, instances, pools := &corev1.NodeList{}, &virtv1.VirtualMachineInstanceList{}, &infra.NodePoolList{}
	lists := []client.ObjectList{instances, pools}
	if namespace == "" {
		lists = append(lists, nodes)
	}
	for _, list := range lists {
		if err := c.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
	}
	clusters := map[client.ObjectKey]string{}
	for _, pool := range pools.Items {
		clusters[client.ObjectKey{Namespace: pool.Namespace, Name: names.OnHost(&pool)}] = pool.Labels[names.LabelCluster]
	}
	var all []GPUMap
	for _, row := range report {
		m := GPUMap{Host: host, Summary: row.Summary()}
		m.Servers = placeGPUs(m.Summary, nodes.Items, instances.Items, clusters)
		if one := (gpu.Report{row}); namespace == "" {
			m.Advice = append(one.Unoffered(), one.Overpromised()...)
		}
		all = append(all, m)
	}
	return all, nil
}

// placeGPUs shows a team's newest GPUs as the borrowed ones. A loan is a count, and is tied to no GPU.
func placeGPUs(s gpu.Summary, nodes []corev1.Node, instances []virtv1.VirtualMachineInstance, clusters map[client.ObjectKey]string) []GPUServer {
	servers, borrowed := map[string]GPUServer{}, map[string]int64{}
	for _, node := range nodes {
		if offered := node.Status.Allocatable[corev1.ResourceName(s.Model)]; offered.Value() > 0 {
			servers[node.Name] = GPUServer{Name: node.Name, Cordoned: node.Spec.Unschedulable, Free: offered.Value()}
		}
	}
	for _, team := range s.Teams {
		borrowed[team.Namespace] = team.Borrowed
	}
	slices.SortFunc(instances, func(a, b virtv1.VirtualMachineInstance) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), strings.Compare(b.Name, a.Name))
	})
	for _, vmi := range instances {
		if vmi.IsFinal() || vmi.Status.NodeName == "" {
			continue
		}
		cluster := clusters[client.ObjectKey{Namespace: vmi.Namespace, Name: vmi.Labels[names.LabelNodePool]}]
		for range gpu.Devices(&vmi.Spec)[s.Model] {
			server := servers[vmi.Status.NodeName]
			server.Name, server.Free = vmi.Status.NodeName, max(server.Free-1, 0)
			server.Held = append(server.Held, HeldGPU{vmi.Namespace, cluster, vmi.Name, borrowed[vmi.Namespace] > 0})
			servers[server.Name] = server
			borrowed[vmi.Namespace]--
		}
	}
	for _, server := range servers {
		slices.Reverse(server.Held)
		slices.SortStableFunc(server.Held, func(a, b HeldGPU) int { return strings.Compare(a.Team, b.Team) })
	}
	return slices.SortedFunc(maps.Values(servers), func(a, b GPUServer) int { return strings.Compare(a.Name, b.Name) })
}
