package cluster_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/functions/cluster"
	"github.com/skerry-dev/skerry/functions/compose/composetest"
	"github.com/skerry-dev/skerry/internal/node/workers"
	"github.com/skerry-dev/skerry/internal/schema/admission"
	"github.com/skerry-dev/skerry/test/must"
)

const md0 = "pool/md0"

func cozystackManifest(spec string) string {
	return "{apiVersion: apps.cozystack.io/v1alpha1, kind: Kubernetes, metadata: {name: mill, namespace: team}, spec: {" + spec + "}}"
}

// admitted returns a manifest as an API server would store it.
func admitted(t *testing.T, manifest string) ([]byte, error) {
	t.Helper()
	object := &unstructured.Unstructured{}
	must.Succeed(t, yaml.Unmarshal([]byte(manifest), object))
	kind, err := admission.For(object.GroupVersionKind())
	must.Succeed(t, err)
	if object, err = kind.Admit(t.Context(), object, nil); err != nil {
		return nil, err
	}
	return object.MarshalJSON()
}

// apply admits and composes a manifest. The error is either's refusal, or the schema's of a child.
func apply(t *testing.T, manifest, catalog string) (*composetest.World, error) {
	t.Helper()
	stored, err := admitted(t, manifest)
	if err != nil {
		return nil, err
	}
	w := composetest.New(t, cluster.New(), string(stored))
	if catalog != "" {
		w.Patch(w.Catalog, "spec: {"+catalog+"}")
	}
	if w.Reconcile(); w.Refusal != "" {
		return w, errors.New(w.Refusal)
	}
	for _, child := range w.Desired {
		data, err := json.Marshal(child)
		must.Succeed(t, err)
		if _, err := admitted(t, string(data)); err != nil {
			return w, err
		}
	}
	return w, nil
}

func mustApply(t *testing.T, manifest, catalog string) *composetest.World {
	t.Helper()
	w, err := apply(t, manifest, catalog)
	must.Succeed(t, err)
	return w
}

func warningsWith(w *composetest.World, reason string) (messages []string) {
	details, _ := w.Composite.Get("status.warningDetails").([]any)
	for _, detail := range details {
		if d := composetest.Resource(detail.(map[string]any)); d["reason"] == reason {
			messages = append(messages, d["message"].(string))
		}
	}
	return messages
}

func templateOf(t *testing.T, pool composetest.Resource) string {
	t.Helper()
	data, err := json.Marshal(pool.Get("spec.forProvider"))
	must.Succeed(t, err)
	var spec infra.NodePoolParameters
	must.Succeed(t, json.Unmarshal(data, &spec))
	return workers.Pool{Spec: &spec}.Revision("").Template
}

func TestCozystacksFieldsHaveTheirEffect(t *testing.T) {
	group := func(fields string) string { return "nodeGroups: {md0: {" + fields + "}}" }
	for name, tc := range map[string]struct{ spec, catalog, child, path, want, note string }{
		"a disk":            {spec: group("diskSize: 45Gi"), child: md0, path: "ephemeralStorage", want: "45Gi"},
		"a disk in bytes":   {spec: group("diskSize: 50000000000"), child: md0, path: "ephemeralStorage", want: "50G"},
		"its older name":    {spec: group("ephemeralStorage: 30Gi"), child: md0, path: "ephemeralStorage", want: "30Gi"},
		"both names":        {spec: group("ephemeralStorage: 20Gi, diskSize: 10Gi"), child: md0, path: "ephemeralStorage", want: "10Gi"},
		"an empty disk":     {spec: group(`diskSize: "", ephemeralStorage: ""`), child: md0, path: "ephemeralStorage", want: "20Gi"},
		"a disk on a class": {spec: group("diskSize: 45Gi, storageClass: fast"), child: md0, path: "ephemeralStorage", want: "45Gi", note: "md0.storageClass"},
		"empty resources":   {spec: group(`instanceType: u1.large, resources: {cpu: "", memory: 0}`), child: md0, path: "size", want: `{cpu: "2", memory: 8Gi}`},
		"an empty type":     {spec: group(`instanceType: "", resources: {cpu: 3, memory: 5Gi}`), child: md0, path: "size", want: `{cpu: "3", memory: 5Gi}`},
		"a type not read":   {spec: group(`instanceType: own, resources: {cpu: 3, memory: 5Gi}`), child: md0, path: "size", want: `{cpu: "3", memory: 5Gi}`},
		"the site's own type": {
			spec: group("instanceType: cx1.large"), catalog: "instanceTypes: {cx1.large: {cpu: 3, memory: 3Gi}}", child: md0, path: "size", want: `{cpu: "3", memory: 3Gi}`,
		},
		"a type with a GPU": {
			spec: group("instanceType: gn1.xlarge"), catalog: `gpus: {nvidia.com/A400: {pciVendorSelector: "10DE:25B2"}}`, child: md0, path: "gpus", want: "[{name: nvidia.com/A400}]",
		},
		"the kubelet's defaults":    {spec: group(`kubelet: {evictionHardMemory: 7%, evictionSoftMemory: 10%, kubeReservedCpu: ""}`), child: md0, path: "kubelet", want: "{}"},
		"a node too small for them": {spec: group("instanceType: u1.nano"), child: md0, path: "kubelet", want: "null"},
		"reservations": {
			spec: group(`kubelet: {systemReservedCpu: 100m, systemReservedMemory: 300Mi, kubeReservedCpu: "0.2", kubeReservedMemory: 400Mi,
  evictionHardMemory: 200Mi, evictionSoftMemory: 1Gi}`), child: md0, path: "kubelet",
			want: "{systemReserved: {cpu: 100m, memory: 300Mi}, kubeReserved: {cpu: 200m, memory: 400Mi}, evictionHardMemory: 200Mi, evictionSoftMemory: 1Gi}",
		},
		"the pod's CPU": {spec: group("podCpuLimit: 2, podCpuRequest: 100m"), child: md0, path: "launcherCPU", want: `{request: 100m, limit: "2"}`},
		"a health check": {
			spec:  "nodeHealthCheck: {maxUnhealthy: 0%, nodeStartupTimeout: 25m, readyFalseTimeout: 1.5h, readyUnknownTimeout: 2m}",
			child: md0, path: "repair", want: "{maxUnhealthy: 0%, joinTimeout: 25m0s, networkTimeout: 1h30m0s, unreadyTimeout: 2m0s}",
		},
		"a group's own": {
			spec:  "nodeHealthCheck: {maxUnhealthy: 0%, nodeStartupTimeout: 25m}, " + group(`maxUnhealthy: "2", nodeStartupTimeout: 40m`),
			child: md0, path: "repair", want: "{maxUnhealthy: 2, joinTimeout: 40m0s}",
		},
		"a shorter time to provision": {
			spec: "maxNodeProvisionTime: 30m, " + group("nodeStartupTimeout: 40m, maxUnhealthy: 50%"), child: md0, path: "repair", want: "{joinTimeout: 30m0s}",
		},

		"a preset with an override": {
			spec: "controlPlane: {scheduler: {resourcesPreset: m1.small, resources: {cpu: 3}}}", child: controlPlane, path: "components.scheduler", want: `{cpu: "3", memory: 8Gi}`,
		},
		"an earlier preset": {spec: "controlPlane: {apiServer: {resourcesPreset: medium}}", child: controlPlane, path: "components.apiServer", want: `{cpu: "1", memory: 1Gi}`},
		"no preset": {
			spec: "controlPlane: {apiServer: {resourcesPreset: none}}", child: controlPlane, path: "components.apiServer", want: `{cpu: "2", memory: 2Gi}`, note: "apiServer.resourcesPreset",
		},
		"a container's resources": {
			spec:  "controlPlane: {apiServer: {resources: {limits: {memory: 3Gi}, requests: {cpu: 1, memory: 1Gi}}}}",
			child: controlPlane, path: "components.apiServer", want: `{cpu: "1", memory: 3Gi}`, note: "apiServer.resources.requests",
		},
		"the spelling of 0.30": {
			spec:  "kamajiControlPlane: {addons: {konnectivity: {server: {resourcesPreset: small}}}}",
			child: controlPlane, path: "components.konnectivity", want: `{cpu: "1", memory: 512Mi}`,
		},
		"both spellings": {
			spec:  "kamajiControlPlane: {scheduler: {resourcesPreset: small}}, controlPlane: {scheduler: {resourcesPreset: c1.small}}",
			child: controlPlane, path: "components.scheduler", want: `{cpu: "1", memory: 1Gi}`, note: "kamajiControlPlane.scheduler",
		},
		"Talos":               {spec: "talos: {version: v1.13.6}", child: controlPlane, path: "replicas", want: "2", note: "spec.talos"},
		"helpers' images":     {spec: "images: {kubectl: example.com/kubectl}", child: controlPlane, path: "replicas", want: "2", note: "spec.images"},
		"no admin kubeconfig": {spec: "controlPlane: {adminKubeconfig: false}", child: controlPlane, path: "kubeconfigSecrets", want: "null"},

		"no version":           {child: controlPlane, path: "version", want: "v1.35.1"},
		"a site that is older": {catalog: "defaultVersion: v1.33", child: controlPlane, path: "version", want: "v1.33.8"},
		"a site without it":    {catalog: "versions: {v1.35: {disabled: true}}", child: controlPlane, path: "version", want: "v1.36.3"},
		"an empty class":       {spec: `storageClass: ""`, child: controlPlane, path: "storageClass", want: "replicated"},
		"md0 and an ingress":   {spec: group("") + ", addons: {ingressNginx: {enabled: true}}", child: md0, path: "roles", want: "[ingress-nginx]"},
		"md0 with no roles":    {spec: group("roles: []") + ", addons: {ingressNginx: {enabled: true}}", child: md0, path: "roles", want: "null"},
		"another ingress group": {
			spec: "nodeGroups: {md0: {}, edge: {roles: [ingress-nginx]}}, addons: {ingressNginx: {enabled: true}}", child: md0, path: "roles", want: "null",
		},
		"TLS passthrough": {
			spec: "addons: {ingressNginx: {enabled: true}}", child: "addon/ingress-nginx", path: "values.controller.extraArgs", want: `{enable-ssl-passthrough: "true"}`,
		},
		"certificates for Gateways": {
			spec: "addons: {certManager: {enabled: true}, gatewayAPI: {enabled: true}}", child: "addon/cert-manager", path: "values.config.enableGatewayAPI", want: "true",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := mustApply(t, cozystackManifest(tc.spec), tc.catalog)
			if w.Desired[tc.child] == nil {
				t.Fatalf("%s is not composed", tc.child)
			}
			for range 2 { // The second time, the children exist.
				w.Expect(w.Desired[tc.child], "spec.forProvider."+tc.path, tc.want)
				w.Reconcile()
			}
			if notes := strings.Join(warningsWith(w, "NotCarriedOver"), "\n"); !strings.Contains(notes, tc.note) || tc.note == "" && notes != "" {
				t.Errorf("the notes are %q, want one about %q", notes, tc.note)
			}
		})
	}
}

func TestCozystacksDefaultsSpeltOutChangeNothing(t *testing.T) {
	silent := mustApply(t, cozystackManifest(""), "")
	for name, spec := range map[string]string{
		"no groups":    "nodeGroups: {}",
		"a null group": "nodeGroups: {md0: null}",
		"0.3x": `host: "", useCustomSecretForPatchContainerd: false, controlPlane: {replicas: 2, apiServer: {resourcesPreset: "", resources: {cpu: ""}}},
  nodeGroups: {md0: {roles: [ingress-nginx], gpus: [], ephemeralStorage: 20Gi, resources: {cpu: "", memory: ""}}}`,
		"1.6": `version: v1.35, storageClass: replicated, images: {kubectl: "", talosCsrSigner: "", waitForKubeconfig: ""},
  oidc: {mode: None, users: [{email: a@example.com, role: view}], customConfig: {config: "", secretRef: {name: ""}}},
  talos: {imageFactoryURL: "https://factory.talos.dev", registryMirrors: {}, schematicID: ce4c980550dd2ab1b17bbf2b08801c7eb59418eafe8f279833297925d67c7515},
  nodeHealthCheck: {maxUnhealthy: 50%}, addons: {hami: {enabled: false, valuesOverride: {a: b}}, ouroboros: {valuesOverride: {}}},
  controlPlane: {apiServer: {resources: {}, resourcesPreset: c1.medium, extraArgs: [], extraVolumes: [], extraVolumeMounts: []},
    scheduler: {resourcesPreset: t1.micro}, controllerManager: {resourcesPreset: t1.micro}, konnectivity: {server: {resourcesPreset: t1.micro}}},
  nodeGroups: {md0: {roles: [ingress-nginx], diskSize: 20Gi, storageClass: "", kubelet: {}, logSerialConsole: true}}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := mustApply(t, cozystackManifest(spec), "")
			if got, want := fmt.Sprint(w.Desired, w.Composite.Get("status.warnings")), fmt.Sprint(silent.Desired, silent.Composite.Get("status.warnings")); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestCozystacksPresetsAndInstanceTypes(t *testing.T) {
	for preset, want := range map[string]string{
		"t1.nano": "{cpu: 250m, memory: 128Mi}", "t1.medium": `{cpu: "2", memory: 1Gi}`, "c1.micro": "{cpu: 500m, memory: 512Mi}",
		"s1.large": `{cpu: "4", memory: 8Gi}`, "s1.small": `{cpu: "1", memory: 2Gi}`, "u1.xlarge": `{cpu: "8", memory: 32Gi}`,
		"c1.2xlarge": `{cpu: "16", memory: 16Gi}`, "m1.4xlarge": `{cpu: "32", memory: 256Gi}`,
	} {
		w := mustApply(t, cozystackManifest("controlPlane: {apiServer: {resourcesPreset: "+preset+"}}"), "")
		w.Expect(w.Desired[controlPlane], "spec.forProvider.components.apiServer", want)
	}
	for instanceType, want := range map[string]string{
		"cx1.large": `{cpu: "2", memory: 4Gi}`, "cx1.8xlarge1gi": `{cpu: "32", memory: 64Gi}`, "d1.2xmedium": `{cpu: "2", memory: 4Gi}`,
		"m1.xlarge1gi": `{cpu: "4", memory: 32Gi}`, "n1.medium": `{cpu: "4", memory: 4Gi}`, "o1.nano": `{cpu: "1", memory: 512Mi}`, "rt1.4xlarge": `{cpu: "16", memory: 64Gi}`,
	} {
		w := mustApply(t, cozystackManifest("nodeGroups: {md0: {instanceType: "+instanceType+"}}"), "")
		w.Expect(w.Desired[md0], "spec.forProvider.size", want)
		if notes := warningsWith(w, "NotCarriedOver"); len(notes) != 1 || !strings.Contains(notes[0], instanceType+" gives only its size") {
			t.Errorf("%s has the notes %q", instanceType, notes)
		}
		// The Catalog is shared between calls.
		w.Patch(w.Composite, "{apiVersion: skerry.dev/v1alpha1, kind: KubernetesCluster}")
		if w.Reconcile(); !strings.Contains(w.Refusal, "has no instance type") {
			t.Errorf("Skerry's own kind takes %s", instanceType)
		}
	}
}

func TestWhatCozystackHasAndSkerryLacksIsRefusedWithARemedy(t *testing.T) {
	group := func(fields string) string { return "nodeGroups: {md0: {" + fields + "}}" }
	for spec, words := range map[string][]string{
		"addons: {hami: {enabled: true}}":                             {"spec.addons.hami", "timeSlicing"},
		"addons: {ouroboros: {enabled: true}}":                        {"spec.addons.ouroboros", "spec.applications"},
		"oidc: {mode: System}":                                        {"spec.oidc.mode", "spec.controlPlane.oidc"},
		"oidc: {mode: CustomConfig, customConfig: {config: x}}":       {"spec.oidc.mode", "spec.controlPlane.oidc"},
		"useCustomSecretForPatchContainerd: true":                     {"spec.useCustomSecretForPatchContainerd", "cloudInit"},
		"talos: {schematicID: abc}":                                   {"spec.talos.schematicID", "cloudInit"},
		"talos: {registryMirrors: {ghcr.io: {endpoints: [a]}}}":       {"spec.talos.registryMirrors", "hosts.toml"},
		"controlPlane: {replicas: 0}":                                 {"spec.controlPlane.replicas", "hibernation"},
		"controlPlane: {scheduler: {resourcesPreset: x1.nano}}":       {"scheduler.resourcesPreset", "c1.medium"},
		"controlPlane: {apiServer: {extraArgs: [--v=2, --oidc-a=b]}}": {"extraArgs[0]", "extraArgs[1]", "spec.controlPlane.oidc"},
		"controlPlane: {apiServer: {extraVolumes: [{name: a}]}}":      {"apiServer.extraVolumes", "remove it"},
		"controlPlane: {apiServer: {extraVolumeMounts: [{name: a}]}}": {"apiServer.extraVolumeMounts", "remove it"},
		"nodeHealthCheck: {readyFalseTimeout: soon}":                  {"spec.nodeHealthCheck.readyFalseTimeout", "20m"},
		group("diskSize: 45"):                                         {"md0.diskSize", "unit"},
		group("diskSize: 45GB"):                                       {"md0.diskSize", "4Gi"},
		group("diskSize: 45Gi, ephemeralStorage: 30Gi"):               {"md0.ephemeralStorage", "diskSize"},
		group("resources: {cpu: -1}"):                                 {"md0.resources.cpu", "above zero"},
		group("resources: {cpu: 9999999999999999999E}"):               {"md0.resources.cpu", "1Pi"},
		group("minReplicas: 11"):                                      {"minReplicas is above maxReplicas"},
		group("instanceType: gn1.xlarge"):                             {"md0.instanceType", "u1.xlarge", "gpus"},
		group("instanceType: rt1.nano"):                               {"md0.instanceType", "choose one of"},
		group("podCpuLimit: 0, podCpuRequest: 0"):                     {"md0.podCpuLimit", "md0.podCpuRequest"},
		group("podCpuRequest: 10m"):                                   {"md0.podCpuRequest", "100m"},
		group("podCpuRequest: 2, podCpuLimit: 1"):                     {"md0.podCpuLimit", "raise it to 2"},
		group("kubelet: {kubeReservedMemory: 4Gi}"):                   {"md0.kubelet", "no memory"},
		group(`kubelet: {systemReservedCpu: "1"}`):                    {"md0.kubelet", "no CPU"},
		group("kubelet: {evictionHardMemory: lots}"):                  {"md0.kubelet.evictionHardMemory", "7%"},
		group("kubelet: {evictionHardMemory: 15%}"):                   {"md0.kubelet.evictionSoftMemory", "raise it"},
		group("kubelet: {evictionSoftMemory: 9999999999999Ti}"):       {"md0.kubelet", "no memory"},
	} {
		_, err := apply(t, cozystackManifest(spec), "")
		for _, word := range words {
			if err == nil || !strings.Contains(err.Error(), word) {
				t.Errorf("%s: got %v, want a refusal with %q", spec, err, word)
			}
		}
	}
}

// Earlier releases composed Cozystack's kind as they did Skerry's own.
func TestACozystackClusterOfAnEarlierReleaseKeepsItsNodesAndItsIngress(t *testing.T) {
	const spec = "nodeGroups: {md0: {minReplicas: 1, roles: [ingress-nginx]}, big: {resources: {cpu: 4, memory: 8Gi}, ephemeralStorage: 50Gi}}, addons: {ingressNginx: {enabled: true}}"
	w := mustApply(t, "{apiVersion: skerry.dev/v1alpha1, kind: KubernetesCluster, metadata: {name: mill, namespace: team}, spec: {"+spec+"}}", "")
	before := maps.Clone(w.Desired)
	w.Patch(w.Composite, "{apiVersion: apps.cozystack.io/v1alpha1, kind: Kubernetes}")
	// Its team may also have moved to the current spelling.
	for _, patch := range []string{"{}", "spec: {nodeGroups: {big: {diskSize: 50Gi, ephemeralStorage: 20Gi, kubelet: {evictionHardMemory: 7%}}}}"} {
		w.Patch(w.Composite, patch)
		w.Reconcile()
		w.Expect(w.Desired[controlPlane], "spec.forProvider.version", "v1.36.3")
		for _, key := range []string{md0, "pool/big"} {
			if got, want := templateOf(t, w.Desired[key]), templateOf(t, before[key]); got != want {
				t.Errorf("%s has the template %s, and had %s", key, got, want)
			}
			w.Expect(w.Desired[key], "spec.forProvider.kubelet", "null")
		}
		w.Expect(w.Desired["addon/ingress-nginx"], "spec.forProvider.values.controller.extraArgs", "null")
	}
	w.Patch(w.Composite, "spec: {nodeGroups: {big: {kubelet: {kubeReservedMemory: 1Gi}}}}")
	if w.Reconcile(); templateOf(t, w.Desired["pool/big"]) == templateOf(t, before["pool/big"]) {
		t.Error("a reservation of the team's own replaces no node")
	}
}

func TestSkerrysOwnFieldsHaveTheSameEffectInCozystacksKind(t *testing.T) {
	const spec = `version: v1.34, host: k8s.example.org, storageClass: fast, deletionProtection: true, volumeRetention: Retain, hibernation: {enabled: true},
  controlPlane: {replicas: 3, audit: {}, encryptSecrets: true, adminKubeconfig: false, oidc: {issuerURL: "https://id.example.com", clientID: a}, scheduler: {resourcesPreset: small}},
  nodeGroups: {web: {instanceType: u1.nano, labels: {a: b}, taints: [{key: a, effect: NoSchedule}], cloudInit: "runcmd: [date]", scaleDownAfter: 1h, rollout: {maxSurge: 2}}},
  addons: {kueue: {enabled: true}, cilium: {valuesOverride: {a: b}}}, applications: {hello: {manifests: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"}}`
	theirs := mustApply(t, cozystackManifest(spec), "")
	ours := mustApply(t, "{apiVersion: skerry.dev/v1alpha1, kind: KubernetesCluster, metadata: {name: mill, namespace: team}, spec: {"+spec+"}}", "")
	if got, want := slices.Sorted(maps.Keys(theirs.Desired)), slices.Sorted(maps.Keys(ours.Desired)); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	// The kind is part of every name.
	rename := strings.NewReplacer(theirs.Desired[controlPlane].Get("metadata.name").(string), ours.Desired[controlPlane].Get("metadata.name").(string))
	for key := range ours.Desired {
		if got, want := rename.Replace(fmt.Sprint(theirs.Desired[key]["spec"])), fmt.Sprint(ours.Desired[key]["spec"]); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", key, got, want)
		}
	}
}

func TestManifestsThatCozystacksUsersReported(t *testing.T) {
	root := os.Getenv("SKERRY_MANIFESTS")
	if root == "" {
		t.Skip("SKERRY_MANIFESTS is not set. The other tests have manifests of the same shape.")
	}
	for file, tc := range map[string]struct{ child, path, want string }{
		"cozystack-disk-size.yaml":   {md0, "ephemeralStorage", "45Gi"},
		"cozystack-presets.yaml":     {controlPlane, "components.apiServer", `{cpu: "2", memory: 2Gi}`},
		"cozystack-secret-name.yaml": {controlPlane, "kubeconfigSecrets[2]", "{name: kubernetes-orchard-admin-kubeconfig, key: admin.conf, secondKey: super-admin.conf, optional: true}"},
	} {
		data, err := os.ReadFile(filepath.Join(root, "reported", file))
		must.Succeed(t, err)
		w := mustApply(t, string(data), "")
		w.Expect(w.Desired[tc.child], "spec.forProvider."+tc.path, tc.want)
	}
}

func TestAClusterThatCanNeverRunAPodHasAWarning(t *testing.T) {
	const tainted = "{taints: [{key: a, effect: NoSchedule}]}"
	for _, tc := range []struct{ kind, groups, want string }{
		{"skerry.dev/v1alpha1, kind: KubernetesCluster", "{}", "NoNodes"},
		{"apps.cozystack.io/v1alpha1, kind: Kubernetes", "{}", ""},
		{"apps.cozystack.io/v1alpha1, kind: Kubernetes", "{md0: {maxReplicas: 0}}", "NoNodes"},
		{"skerry.dev/v1alpha1, kind: KubernetesCluster", "{a: {maxReplicas: 0}, b: " + tainted + "}", "AllNodesTainted"},
		{"skerry.dev/v1alpha1, kind: KubernetesCluster", "{a: {taints: [{key: a, effect: PreferNoSchedule}]}, b: " + tainted + "}", ""},
	} {
		w := mustApply(t, "{apiVersion: "+tc.kind+", metadata: {name: mill, namespace: team}, spec: {nodeGroups: "+tc.groups+"}}", "")
		for _, reason := range []string{"NoNodes", "AllNodesTainted"} {
			if got := warningsWith(w, reason); (len(got) == 1) != (reason == tc.want) {
				t.Errorf("%s with %s: %s is %q", tc.kind, tc.groups, reason, got)
			}
		}
	}
}
