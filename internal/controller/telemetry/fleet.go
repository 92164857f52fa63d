package telemetry

import (
	"context"
	"errors"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
)

var (
	resources = prometheus.NewDesc("skerry_resources",
		"Managed resources, by kind.", []string{"kind"}, nil)
	unready = prometheus.NewDesc("skerry_resource_unready",
		"1 for each managed resource that is not Ready, with the stage that it waits for.", []string{"kind", "namespace", "name", "stage"}, nil)
	nodes = prometheus.NewDesc("skerry_nodes",
		"A pool's nodes: desired, ready, or waiting for capacity.", []string{"namespace", "name", "cluster", "state"}, nil)
	gpus = prometheus.NewDesc("skerry_gpus",
		"A host's GPUs of a model that some cluster uses: total, used, free or queued.", []string{"model", "state"}, nil)
	reachable = prometheus.NewDesc("skerry_tenant_reachable",
		"1 if the provider sees the Nodes of a cluster that is awake.", []string{"namespace", "name", "cluster"}, nil)
	expiry = prometheus.NewDesc("skerry_certificates_expiry_timestamp_seconds",
		"When the first of a cluster's certificates expires.", []string{"namespace", "name", "cluster"}, nil)
)

// A fleet reads the caches at each scrape.
type fleet struct {
	kube    client.Reader
	scope   scope.Scope
	tenants *tenant.Pool
	elected <-chan struct{}
}

type gauges chan<- prometheus.Metric

func (g gauges) set(desc *prometheus.Desc, value int64, labels ...string) {
	g <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

// Describe leaves the collector unchecked: each scope registers one.
func (f *fleet) Describe(chan<- *prometheus.Desc) {}

func (f *fleet) Collect(out chan<- prometheus.Metric) {
	select {
	case <-f.elected:
	default:
		return // A standby would double every sum.
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	g := gauges(out)
	controlPlanes, err1 := census(ctx, f.kube, f.scope.ControlPlanes, g)
	pools, err2 := census(ctx, f.kube, f.scope.NodePools, g)
	devices, err3 := census(ctx, f.kube, f.scope.GPUDevices, g)
	_, err4 := census(ctx, f.kube, f.scope.Addons, g)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		log.Log.Error(err, "Cannot measure the whole fleet")
	}

	for _, c := range controlPlanes {
		labels, observed := []string{c.HostNamespace(), c.GetName(), clusterName(c)}, c.Observation()
		if observed.CertificatesExpire != nil {
			g.set(expiry, observed.CertificatesExpire.Unix(), labels...)
		}
		if observed.Version != "" && !observed.Power.Hibernating() && !meta.WasDeleted(c) {
			g.set(reachable, oneIf(f.tenants.Reachable(client.ObjectKeyFromObject(c))), labels...)
		}
	}
	for _, p := range pools {
		observed := p.Observation()
		for state, n := range map[string]int32{"desired": observed.Desired, "ready": observed.Ready, "waiting": observed.Waiting} {
			g.set(nodes, int64(n), p.HostNamespace(), p.GetName(), clusterName(p), state)
		}
	}
	g.setGPUs(devices)
}

// setGPUs takes each model from one of its GPUDevices. On one host they all
// count the same GPUs.
func (g gauges) setGPUs(devices []scope.GPUDevice) {
	byModel := map[string]scope.GPUDevice{}
	for _, d := range devices {
		if model := d.Parameters().Model; byModel[model] == nil && isReady(d) {
			byModel[model] = d
		}
	}
	for model, d := range byModel {
		count := d.Observation()
		for state, n := range map[string]int64{"total": count.Total, "used": count.Used, "free": count.Free, "queued": count.Queued} {
			g.set(gpus, n, model, state)
		}
	}
}

func census[T resource.Managed](ctx context.Context, kube client.Reader, kind scope.Kind[T], g gauges) ([]T, error) {
	all, err := kind.List(ctx, kube, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	g.set(resources, int64(len(all)), kind.GVK.Kind)
	for _, r := range all {
		switch {
		case meta.WasDeleted(r):
			g.set(unready, 1, kind.GVK.Kind, r.GetNamespace(), r.GetName(), string(xpv2.ReasonDeleting))
		case !isReady(r):
			g.set(unready, 1, kind.GVK.Kind, r.GetNamespace(), r.GetName(), string(r.GetCondition(xpv2.TypeReady).Reason))
		}
	}
	return all, nil
}

func isReady(r resource.Managed) bool {
	return r.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
