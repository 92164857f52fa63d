package cozystack

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	cozy "github.com/skerry-dev/skerry/apis/cozystack/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

// A preset is a series and a size, such as c1.medium.
var (
	presetMiPerCPU = map[string]int64{"t1": 512, "c1": 1024, "s1": 2048, "u1": 4096, "m1": 8192}
	presetMilliCPU = map[string]int64{
		"nano": 250, "micro": 500, "small": 1000, "medium": 2000, "large": 4000, "xlarge": 8000, "2xlarge": 16000, "4xlarge": 32000,
	}
)

func (c *converter) controlPlane(from *cozy.KubernetesSpec) v1alpha1.ControlPlane {
	written, older := from.ControlPlane, from.KamajiControlPlane
	// The schema fills controlPlane in, so the older spelling counts wherever it finds only that default.
	either := func(field string, current cozy.Component, defaultPreset, olderField string, old cozy.Component) v1alpha1.Component {
		switch {
		case old == cozy.Component{}:
		case current == cozy.Component{ResourcesPreset: defaultPreset} || current == cozy.Component{}:
			return c.component("kamajiControlPlane."+olderField, old)
		default:
			c.note("kamajiControlPlane."+olderField, "spec.controlPlane.%s is set too, and holds", field)
		}
		return c.component("controlPlane."+field, current)
	}

	cp := written.ControlPlane
	cp.Replicas = written.Replicas
	cp.APIServer = either("apiServer", written.APIServer.Component, "large", "apiServer", older.APIServer)
	cp.ControllerManager = either("controllerManager", written.ControllerManager, "micro", "controllerManager", older.ControllerManager)
	cp.Scheduler = either("scheduler", written.Scheduler, "micro", "scheduler", older.Scheduler)
	cp.Konnectivity.Server = either("konnectivity.server", written.Konnectivity.Server, "micro", "addons.konnectivity.server", older.Addons.Konnectivity.Server)
	c.refuseExtras(written.APIServer)
	return cp
}

func (c *converter) component(field string, from cozy.Component) v1alpha1.Component {
	var to v1alpha1.Component
	var preset infra.Resources
	switch series, size, hasSeries := strings.Cut(from.ResourcesPreset, "."); {
	case hasSeries:
		preset.CPU = resource.NewMilliQuantity(presetMilliCPU[size], resource.DecimalSI)
		preset.Memory = resource.NewQuantity((presetMilliCPU[size]*presetMiPerCPU[series]/1000)<<20, resource.BinarySI)
	case from.ResourcesPreset != "none":
		to.ResourcesPreset = from.ResourcesPreset // Skerry's presets are Cozystack's earlier ones.
	}

	plain := c.resources(field+".resources", from.Resources.Resources)
	limits := c.resources(field+".resources.limits", from.Resources.Limits)
	requests := c.resources(field+".resources.requests", from.Resources.Requests)
	to.Resources.CPU = cmp.Or(plain.CPU, limits.CPU, requests.CPU, preset.CPU)
	to.Resources.Memory = cmp.Or(plain.Memory, limits.Memory, requests.Memory, preset.Memory)

	if requests != (infra.Resources{}) {
		c.note(field+".resources.requests", "a component has one size, its limit if it has one, and requests all of that memory and a share of that CPU")
	}
	if from.ResourcesPreset == "none" && (to.Resources.CPU == nil || to.Resources.Memory == nil) {
		c.note(field+".resourcesPreset", "a component always has limits, so none gives the default size")
	}
	return to
}

// refuseExtras keeps a team from choosing the flags and files of a pod that runs on the host.
func (c *converter) refuseExtras(api cozy.APIServer) {
	const field = "controlPlane.apiServer."
	for i, arg := range api.ExtraArgs {
		remedy := "remove it"
		switch {
		case strings.HasPrefix(arg, "--oidc-"), strings.HasPrefix(arg, "--authentication-config"):
			remedy = "write spec.controlPlane.oidc instead"
		case strings.HasPrefix(arg, "--audit-"):
			remedy = "write spec.controlPlane.audit instead"
		case strings.HasPrefix(arg, "--encryption-provider-"):
			remedy = "write spec.controlPlane.encryptSecrets instead"
		}
		c.refuse(fmt.Sprintf("%sextraArgs[%d]", field, i), "a team cannot set the API server's flags: %s", remedy)
	}
	const noFiles = "a team cannot give the API server files: remove it, and write spec.controlPlane.oidc, audit or encryptSecrets for those settings"
	if len(api.ExtraVolumes) > 0 {
		c.refuse(field+"extraVolumes", noFiles)
	}
	if len(api.ExtraVolumeMounts) > 0 {
		c.refuse(field+"extraVolumeMounts", noFiles)
	}
}
