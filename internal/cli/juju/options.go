package juju

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/node/workers"
)

// An option that a bundle leaves out has its charm's default, which holds here too.

// matched lists the values of the charms' options that Skerry's clusters have anyway.
var matched = map[string][]string{
	"allow-privileged":     {"auto", "true"},
	"authorization-mode":   {"Node,RBAC", "RBAC,Node"},
	"dns-provider":         {"auto", "core-dns"},
	"dns_domain":           {"cluster.local"},
	"enable-metrics":       {"true"},
	"enable-nvidia-plugin": {"false"},
	"gpu_driver":           {"none"},
	"kubelet-extra-config": {"{}"},
	"proxy-extra-config":   {"{}"},
}

// options takes an application's options, less those that ask for nothing.
func (c *converter) options(app application) section {
	options := c.section(app.section, "options")
	maps.DeleteFunc(options.fields, func(key string, value any) bool {
		text, _ := value.(string)
		return value == nil || slices.ContainsFunc(matched[key], func(m string) bool { return strings.EqualFold(m, text) })
	})
	return options
}

// otherOptions accounts for the options that nothing took. An empty one asks for nothing.
func (c *converter) otherOptions(options section, otherwise string) {
	maps.DeleteFunc(options.fields, func(_ string, value any) bool { return value == "" })
	for _, key := range options.keys() {
		if strings.HasPrefix(key, "ingress-") || key == "nginx-image" {
			options.take(key)
			c.note(NotCarried, options.pathOf(key), "set it in addons.ingressNginx.valuesOverride")
		}
	}
	c.remainder(options, otherwise)
}

// ingress follows the option, which is on by default. Juju's expose only opens the firewall.
func (c *converter) ingress(app application, options section) []infra.Role {
	exposed := isTrue(c.text(app.section, "expose"))
	if !isTrue(cmp.Or(c.text(options, "ingress"), "true")) {
		if exposed {
			c.note(NotCarried, app.pathOf("expose"), "nodes have no address outside the host: publish each Service as a LoadBalancer")
		}
		return nil
	}
	c.spec.Addons.IngressNginx.Enabled = true
	c.note(Changed, app.path, "its group runs ingress-nginx, as the charm does unless options.ingress is false: "+
		"list the host names that should reach it in addons.ingressNginx.hosts")
	return []infra.Role{infra.RoleIngress}
}

// sysctl accounts for the charm's kernel settings. The node image and the kubelet set the rest of its default.
func (c *converter) sysctl(options section) {
	if _, set := options.fields["sysctl"]; !set && len(c.spec.NodeGroups) == 0 {
		c.note(NotCarried, options.pathOf("sysctl"), "by default the charm raises fs.inotify.max_user_watches and the neighbour tables' sizes, "+
			"which here are the kernel's own: set them in each group's cloudInit, if you need them")
	}
}

// audit follows the charm's default policy, which logs requests with their bodies.
func (c *converter) audit(options section) {
	_, set := options.fields["audit-policy"]
	if policy := c.text(options, "audit-policy"); set && strings.TrimSpace(policy) == "" {
		return
	}
	c.spec.ControlPlane.Audit = &infra.Audit{Level: "Request"}
	if set {
		c.note(Changed, options.pathOf("audit-policy"), "Skerry has its own policy, here at the level Request: see controlPlane.audit")
	}
}

func (c *converter) dashboard(options section) {
	const key = "enable-dashboard-addons"
	if isTrue(cmp.Or(c.text(options, key), "true")) {
		c.note(NotCarried, options.pathOf(key), "the charm installs the Kubernetes Dashboard unless this is false: add a dashboard's chart under applications, if you use it")
	}
}

func (c *converter) labels(options section) map[string]string {
	labels := map[string]string{}
	for pair := range strings.FieldsSeq(c.text(options, "labels")) {
		key, value, _ := strings.Cut(pair, "=")
		_, repeated := labels[key]
		switch {
		case len(labels) == maxLabels && !repeated:
			c.note(NotCarried, options.pathOf("labels"), "%.100q: a group has at most %d labels: put it in another's place, if you need it", pair, maxLabels)
		case workers.Validate(&infra.NodeGroup{Labels: map[string]string{key: value}}) != nil:
			c.note(NotCarried, options.pathOf("labels"), "%.100q is not a valid label, or one that Skerry sets: correct it in the group's labels", pair)
		default:
			labels[key] = value
		}
	}
	return labels
}

// isTrue reads a boolean of YAML 1.1, which Juju speaks.
func isTrue(text string) bool {
	return slices.Contains([]string{"true", "yes", "on", "y"}, strings.ToLower(text))
}
