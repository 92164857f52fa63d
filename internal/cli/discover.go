package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/ops"
)

// KubeVirt's nodes take some seconds to advertise a device that has been permitted.
const (
	discoveryTime   = 45 * time.Second
	discoverySettle = 5 * time.Second
)

// discover counts the GPUs of every model of the Catalog. KubeVirt counts only the
// permitted ones, so each gets a GPUDevice for as long as that takes.
func discover(ctx context.Context, c *ops.Connection, host string) (report gpu.Report, err error) {
	site, err := catalog.Load(ctx, c)
	if err != nil {
		return nil, err
	}
	var made []*infra.GPUDevice
	defer func() {
		for _, device := range made {
			err = errors.Join(err, client.IgnoreNotFound(c.Delete(context.WithoutCancel(ctx), device)))
		}
	}()
	for _, model := range slices.Sorted(maps.Keys(site.GPUs)) {
		if _, err := site.GPU(model); err != nil {
			continue
		}
		device := &infra.GPUDevice{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, GenerateName: "discovery-"}}
		device.Parameters().Model = model
		if host != "" {
			device.Annotations = map[string]string{names.AnnotationPlacedOn: host}
			device.SetProviderConfigReference(&xpv2.ProviderConfigReference{Kind: "ClusterProviderConfig", Name: host})
		}
		if err := c.Create(ctx, device); err != nil {
			return nil, fmt.Errorf("cannot permit %s, which takes an admin's rights: %w", model, err)
		}
		made = append(made, device)
	}

	var counted int64
	changed := time.Now()
	err = wait.PollUntilContextTimeout(ctx, time.Second, discoveryTime, true, func(ctx context.Context) (bool, error) {
		latest, err := gpu.HostReport(ctx, c)
		if err != nil {
			return false, err
		}
		var total int64
		for _, row := range latest {
			total += row.Total
		}
		if report = latest; total != counted {
			counted, changed = total, time.Now()
		}
		return counted > 0 && time.Since(changed) > discoverySettle, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		err = nil
	}
	if counted > 0 {
		report = slices.DeleteFunc(report, func(row gpu.Row) bool { return row.GPUDeviceObservation == infra.GPUDeviceObservation{} })
	}
	return report, err
}
