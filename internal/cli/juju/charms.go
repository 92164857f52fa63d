package juju

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A role is what a charm is to a cluster, in the order of conversion.
type role int

const (
	roleControlPlane role = iota
	roleWorker
	roleNFS
	roleProvided
	roleOther
)

type application struct {
	section

	name, charm string
	role        role
}

const (
	providedNetwork      = "the pod network is Cilium; tune it in addons.cilium.valuesOverride"
	providedLoadBalancer = "the API's load balancer is a Service on the host; give it a public name in host"
	providedRuntime      = "the node image runs containerd"
	useGPUs              = "list the GPUs in a node group's gpus, and enable addons.gpuOperator"
	noKubeProxy          = "Cilium does kube-proxy's job; tune it in addons.cilium.valuesOverride"
	useStorageClass      = "volumes come from the host: set storageClass to one of its classes, and copy the data"
)

// provided lists the charms whose job Skerry does itself.
var provided = map[string]string{
	"etcd":                  "the cluster's data lives in the host's etcd, Kamaji's DataStore",
	"easyrsa":               "Kamaji issues and renews the cluster's certificates",
	"kubeapi-load-balancer": providedLoadBalancer,
	"keepalived":            providedLoadBalancer,
	"hacluster":             providedLoadBalancer,
	"flannel":               providedNetwork,
	"calico":                providedNetwork,
	"canal":                 providedNetwork,
	"cilium":                providedNetwork,
	"kube-ovn":              providedNetwork,
	"tigera-secure-ee":      providedNetwork,
	"containerd":            providedRuntime,
	"docker":                providedRuntime,
	"coredns":               "CoreDNS is always installed; tune it in addons.coredns.valuesOverride",
	"metallb":               "LoadBalancer Services get their addresses from the host",
}

// substitutes says what to do about other well-known charms.
var substitutes = map[string]string{
	"ceph-mon":            useStorageClass,
	"ceph-osd":            useStorageClass,
	"ceph-csi":            useStorageClass,
	"cinder-csi":          useStorageClass,
	"ceph-fs":             "for ReadWriteMany volumes, enable addons.sharedStorage, and copy the data",
	"vault":               "Kamaji issues the cluster's certificates; for other secrets, add Vault's chart under applications",
	"nvidia-gpu-operator": useGPUs,
	"grafana-agent":       "enable addons.monitoringAgents",
	"telegraf":            "enable addons.monitoringAgents",
	"filebeat":            "enable addons.monitoringAgents",
}

// advice says what to do about a well-known key that nothing took.
var advice = map[string]string{
	"series":               "workers boot the Catalog's image; nothing to do",
	"base":                 "workers boot the Catalog's image; nothing to do",
	"default-base":         "workers boot the Catalog's image; nothing to do",
	"annotations":          "they lay out Juju's GUI; nothing to do",
	"description":          "keep it as a comment, if you like",
	"resources":            "the Catalog chooses the programs' releases; nothing to do",
	"revision":             "the Catalog chooses the programs' releases; nothing to do",
	"envExport":            "Skerry makes its own VMs; place them with a node group's hostSelector",
	"bindings":             "VMs have one interface, on the host's pod network",
	"spaces":               "VMs have one interface, on the host's pod network",
	"zones":                "add topology.kubernetes.io/zone to the group's hostSelector",
	"arch":                 "add kubernetes.io/arch to the group's hostSelector",
	"service-cidr":         "address ranges are the Catalog's; ask the platform's admin",
	"extra_sans":           "set the API's public name in host",
	"storage":              useStorageClass,
	"cpu-power":            "a node's CPU is a number of cores: set the group's instanceType or resources",
	"virt-type":            "workers are always KubeVirt's VMs; nothing to do",
	"container":            "workers are always KubeVirt's VMs; nothing to do",
	"image-id":             "workers boot the Catalog's image; nothing to do",
	"root-disk-source":     "a node's disk is its host's own; nothing to do",
	"allocate-public-ip":   "nodes have no address outside the host: publish each Service as a LoadBalancer",
	"instance-role":        "VMs have no identity at a cloud: give pods their credentials in Secrets",
	"gpu_driver":           useGPUs,
	"enable-nvidia-plugin": useGPUs,
	"enable-metrics":       "metrics-server is always installed; nothing to do",
	"dns-provider":         provided["coredns"],
	"dns_domain":           "the domain is always cluster.local: change the names that your workloads use",
	"custom_registries":    "write containerd's settings for them in each group's cloudInit, or use imagePullSecrets",
	"proxy-extra-args":     noKubeProxy,
	"proxy-extra-config":   noKubeProxy,
	userDataKey:            "the control plane runs as pods; move what the workers need to their group's cloudInit",
}

func (c *converter) applications(bundle section) []application {
	all := c.section(bundle, "applications")
	var applications []application
	for _, name := range all.keys() {
		app := application{section: c.section(all, name), name: name, role: roleOther}
		// Juju's first bundles let an application's name stand for its charm.
		app.charm = charmName(cmp.Or(c.text(app.section, "charm"), name))
		switch {
		case app.charm == "kubernetes-master" || app.charm == "kubernetes-control-plane":
			app.role = roleControlPlane
		case app.charm == "kubernetes-worker":
			app.role = roleWorker
		case app.charm == "nfs":
			app.role = roleNFS
		case provided[app.charm] != "":
			app.role = roleProvided
		}
		applications = append(applications, app)
	}
	slices.SortStableFunc(applications, func(a, b application) int { return cmp.Compare(a.role, b.role) })
	return applications
}

var charmSuffix = regexp.MustCompile(`(-[0-9]+|(_.*)?\.charm)$`)

// charmName finds etcd in cs:~containers/etcd-411, ch:etcd and ./etcd_amd64.charm.
func charmName(url string) string {
	name := path.Base(url[strings.Index(url, ":")+1:])
	// Exports from Charmhub spell the charm store's owner as a prefix.
	return strings.TrimPrefix(charmSuffix.ReplaceAllString(name, ""), "containers-")
}

func (c *converter) convert(app application) {
	switch app.role {
	case roleControlPlane:
		c.controlPlane(app)
	case roleWorker:
		c.worker(app)
	case roleNFS:
		c.nfs(app)
	case roleProvided:
		c.note(Provided, app.path, "%s", provided[app.charm])
		c.otherOptions(c.options(app), "an option of the charm that Skerry replaces")
	case roleOther:
		c.note(NotCarried, app.path, "the charm %.100s: %s", app.charm, substitute(app.charm))
	}
}

var cloudCharm = regexp.MustCompile(`^(aws|azure|gcp|openstack|vsphere)-(integrator|cloud-provider|cloud-controller|k8s-storage)$`)

func substitute(charm string) string {
	if cloudCharm.MatchString(charm) {
		return "nodes are VMs on the host, which gives them their volumes and load balancers: set storageClass, and copy the data"
	}
	return cmp.Or(substitutes[charm], "run it elsewhere, or add a Helm chart that does its job under applications")
}
