package juju

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
)

// The API's limits.
const (
	maxAPIPods    = 16
	maxNodes      = 1000
	maxNodeGroups = 64
	maxLabels     = 64
	maxHostLabels = 32
)

func (c *converter) controlPlane(app application) {
	if c.spec.ControlPlane.Replicas > 0 {
		c.note(NotCarried, app.path, "a cluster has one control plane; import a second cluster from a bundle of its own")
		return
	}
	options := c.options(app)
	c.version(app, options)
	c.spec.ControlPlane.Replicas = max(1, c.units(app, maxAPIPods))

	limits := c.constraints(app)
	c.spec.ControlPlane.APIServer.Resources = c.resources(limits)
	if name := c.text(limits, "instance-type"); name != "" {
		c.note(NotCarried, limits.pathOf("instance-type"), "the size of a cloud's %.100q is unknown here: set controlPlane.apiServer.resources", name)
	}
	if tags := c.tags(app, limits); len(tags) > 0 {
		c.note(NotCarried, app.path, "the machine tags %.100q: the control plane runs as pods, which the host places", tags)
	}
	for _, key := range limits.keys() {
		c.note(NotCarried, limits.pathOf(key), "the control plane runs as pods, with no machine or disk; nothing to do")
	}
	if _, set := options.fields["register-with-taints"]; set && c.text(options, "register-with-taints") == "" {
		c.note(Changed, options.pathOf("register-with-taints"), "its machines also ran your pods, and here it has no nodes: make room for those in a node group")
	}
	c.audit(options)
	c.dashboard(options)
	c.otherOptions(options, "Kamaji configures the control plane; see controlPlane for what can be set")
	c.remainder(app.section, "the control plane runs as pods, reached at host; nothing to do")
}

func (c *converter) worker(app application) {
	name := dnsLabel(app.name)
	if _, taken := c.spec.NodeGroups[name]; taken || name == "" || len(c.spec.NodeGroups) == maxNodeGroups {
		c.fail(app.path, "it cannot become one of up to %d node groups with distinct names: rename it, or split the bundle", maxNodeGroups)
		return
	}
	options := c.options(app)
	c.version(app, options)

	// Juju does not autoscale, so the group starts as fixed as the application was.
	units := c.units(app, maxNodes)
	group := infra.NodeGroup{MinReplicas: units, MaxReplicas: units}
	if units == 0 {
		group.MaxReplicas = 1
		c.note(Changed, app.path, "it has no units: its group scales from 0 to 1 node; raise maxReplicas for more")
	}
	limits := c.constraints(app)
	group.Resources = c.resources(limits)
	c.unknownSize(app, name, limits, group.Resources)
	if disk := c.megabytes(limits, "root-disk"); disk != nil {
		group.EphemeralStorage = *disk
	}
	group.HostSelector = c.hostSelector(app, c.tags(app, limits))
	group.Labels = c.labels(options)
	group.CloudInit = c.cloudInit(app, options)
	group.Roles = c.ingress(app, options)
	c.sysctl(options)
	c.spec.NodeGroups[name] = group

	c.remainder(limits, "a node group has no such setting; narrow its hosts with hostSelector")
	c.otherOptions(options, "set it up in the group's cloudInit, if you still need it")
	c.remainder(app.section, "a node group has no such setting")
}

func (c *converter) units(app application, most int) int32 {
	text := cmp.Or(c.text(app.section, "num_units"), c.text(app.section, "scale"), "0")
	units, err := strconv.ParseUint(text, 10, 16)
	if err != nil || int(units) > most {
		c.fail(app.pathOf("num_units"), "%.100q is not a whole number from 0 to %d", text, most)
	}
	return int32(units)
}

var channelTrack = regexp.MustCompile(`^v?(1\.[0-9]+)($|[./-])`)

// version takes the first channel that names a minor: the snaps' before the
// charm's, and the control plane's before the workers'.
func (c *converter) version(app application, options section) {
	snaps, charm := c.text(options, "channel"), c.text(app.section, "channel")
	track := channelTrack.FindStringSubmatch(snaps)
	if track == nil {
		track = channelTrack.FindStringSubmatch(charm)
	}
	if track == nil {
		if channel := cmp.Or(snaps, charm); channel != "" && c.spec.Version == "" {
			c.note(Changed, app.path, "the channel %.100s names no version, so the Catalog's default holds: set version to choose one", channel)
		}
		return
	}

	minor := "v" + track[1]
	if c.spec.Version != "" {
		if minor != c.spec.Version {
			c.note(Changed, app.path, "its channel has %s, but all nodes follow the cluster's version, %s", minor, c.spec.Version)
		}
		return
	}
	if c.spec.Version = c.nearest(minor); c.spec.Version != minor {
		c.note(Changed, app.path, "version %s is not offered, so the cluster gets the nearest that is, %s: check your workloads' API versions against it", minor, c.spec.Version)
	}
}

// nearest returns the lowest offered minor that is not below want, or else the highest.
func (c *converter) nearest(want string) (offered string) {
	for _, minor := range slices.Sorted(maps.Keys(c.catalog.Versions)) {
		if _, err := c.catalog.Version(minor); err != nil {
			continue
		}
		// The Catalog's minors have two digits, and a bundle's may have one.
		if offered = minor; cmp.Or(cmp.Compare(len(minor), len(want)), cmp.Compare(minor, want)) >= 0 {
			break
		}
	}
	return offered
}

func (c *converter) tags(app application, limits section) []string {
	machine := c.section(app.section, "machine")
	tags := c.list(machine, "tags")
	c.remainder(machine, "of a machine, only the tags carry over")
	return append(tags, strings.FieldsFunc(c.text(limits, "tags"), func(r rune) bool { return r == ',' })...)
}

var gpuTag = regexp.MustCompile(`(?i)gpu|nvidia|cuda`)

func (c *converter) hostSelector(app application, tags []string) map[string]string {
	selector := map[string]string{}
	for _, tag := range tags {
		if label := dnsLabel(tag); label == "" || strings.HasPrefix(tag, "^") {
			c.note(NotCarried, app.path, "the machine tag %.100q: a hostSelector names labels that hosts must have; label the other hosts instead", tag)
		} else if len(selector) == maxHostLabels && selector[names.HostTagPrefix+label] == "" {
			c.note(NotCarried, app.path, "the machine tag %.100q: a hostSelector has at most %d labels; give the hosts one that stands for several", tag, maxHostLabels)
		} else {
			selector[names.HostTagPrefix+label] = "true"
		}
	}
	if slices.ContainsFunc(tags, func(tag string) bool { return !strings.HasPrefix(tag, "^") && gpuTag.MatchString(tag) }) {
		c.note(Changed, app.path, "a tag chooses hosts, and gives a VM none of their GPUs: list those in the group's gpus, and enable addons.gpuOperator")
	}
	for _, label := range slices.Sorted(maps.Keys(selector)) {
		c.note(Changed, app.path, "its VMs run only on tagged hosts: kubectl label node HOST %s=true", label)
	}
	return selector
}
