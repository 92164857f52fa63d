package provider

import (
	"github.com/skerry-dev/skerry/internal/controller/access"
	"github.com/skerry-dev/skerry/internal/controller/addon"
	"github.com/skerry-dev/skerry/internal/controller/autoscaler"
	"github.com/skerry-dev/skerry/internal/controller/backups"
	"github.com/skerry-dev/skerry/internal/controller/capacity"
	"github.com/skerry-dev/skerry/internal/controller/certificates"
	"github.com/skerry-dev/skerry/internal/controller/config"
	"github.com/skerry-dev/skerry/internal/controller/controlplane"
	"github.com/skerry-dev/skerry/internal/controller/gpudevice"
	"github.com/skerry-dev/skerry/internal/controller/inuse"
	"github.com/skerry-dev/skerry/internal/controller/loadbalancer"
	"github.com/skerry-dev/skerry/internal/controller/nodepool"
	"github.com/skerry-dev/skerry/internal/controller/revisions"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/controller/telemetry"
	"github.com/skerry-dev/skerry/internal/controller/usage"
)

// controllers each run once for every scope whose kinds are active.
func controllers(settings Settings) []setup.Controller {
	return []setup.Controller{
		config.Setup,
		access.Setup,
		inuse.Setup,
		addon.New().Setup,
		controlplane.Setup(settings.PollInterval),
		nodepool.Setup(),
		gpudevice.Setup,
		autoscaler.Setup(),
		loadbalancer.Setup,
		backups.Setup,
		revisions.Setup,
		certificates.Setup,
		capacity.Setup,
		telemetry.Setup,
		usage.Setup(),
	}
}
