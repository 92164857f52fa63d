package e2e

import (
	"fmt"

	"github.com/skerry-dev/skerry/internal/dev/pack"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
)

func (r *fieldRig) addonEdits() (edits []fieldEdit) {
	const plain = "{lantern: lit}"
	for _, addon := range []struct {
		name, release, override string
		optional                bool
	}{
		{"cilium", "cilium", plain, false},
		{"coredns", "coredns", plain, false},
		{"verticalPodAutoscaler", "vertical-pod-autoscaler", plain, false},
		{"certManager", "cert-manager", plain, true},
		{"fluxcd", "flux2", plain, true},
		{"gpuOperator", "gpu-operator", plain, true},
		{"monitoringAgents", "kube-state-metrics", "{kube-state-metrics: " + plain + "}", true},
		{"kueue", "kueue", plain, true},
		{"sharedStorage", "nfs-server-provisioner", plain, true},
		{"velero", "velero", plain, true},
		{"ingressNginx", "ingress-nginx", plain, true},
		{"gatewayAPI", "gateway-api", "", true},
	} {
		if addon.optional {
			edits = append(edits, fieldEdit{field: "addons." + addon.name + ".enabled", value: "true", effect: r.release(addon.release, addon.release)})
		}
		if addon.override != "" {
			edits = append(edits, fieldEdit{field: "addons." + addon.name + ".valuesOverride", value: addon.override, effect: r.release(addon.release, `"lantern":"lit"`)})
		}
	}
	return append(edits, fieldEdit{field: "addons.sharedStorage.size", value: "70Gi", effect: r.release("shared-storage", "70Gi")})
}

func (r *fieldRig) ingressEdits() []fieldEdit {
	host := "app." + r.Name + ".example.com"
	return []fieldEdit{
		{field: "addons.ingressNginx.hosts", value: "[" + host + "]", later: func() error {
			_, err := servedBy("http://" + host)
			return err
		}},
		{field: "addons.ingressNginx.exposeMethod", value: "LoadBalancer", effect: all(
			r.release("ingress-nginx", `"type":"LoadBalancer"`), r.warns("ingressNginx.hosts are not routed"),
		)},
	}
}

func (r *fieldRig) applicationEdits() []fieldEdit {
	const app = "applications.app."
	first, second := "oci://"+control.Registry+"/first", "oci://"+control.Registry+"/second"
	push := func(repository, name, version string) func() {
		return func() {
			note := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {text: '%s/%s:%s {{ .Values.word }}'}}", repository, name, version)
			chart := pack.Chart{Name: name, Version: version, Files: map[string]string{"values.yaml": "word: plain", "templates/note.yaml": note}}
			r.must(chart.Push(r.t.Context(), repository, r.box.Transport()))
		}
	}
	notes := func(words string) check { return r.inTenant("v1/ConfigMap", "note", "{.data.text}", words) }
	manifest := func(text string) string {
		return fmt.Sprintf(`"{apiVersion: v1, kind: ConfigMap, metadata: {name: letter}, data: {text: %s}}"`, text)
	}
	return []fieldEdit{
		{field: app + "chart.version", value: "2.0.0", effect: notes("/one:2.0.0"), given: func() {
			push(first, "one", "1.0.0")()
			push(first, "one", "2.0.0")()
			r.set(fmt.Sprintf("applications: {app: {chart: {repository: %q, name: one, version: 1.0.0}}}", first))()
		}},
		{field: app + "chart.name", value: "two", given: push(first, "two", "2.0.0"), effect: notes("/two:2.0.0")},
		{field: app + "chart.repository", value: second, given: push(second, "two", "2.0.0"), effect: notes(second)},
		{field: app + "values", value: "{word: lantern}", effect: notes("lantern")},
		{field: app + "chart.placeholder", value: "true", effect: r.warns(", app")},
		// Credentials serve only a download, so this edit asks for one.
		{field: app + "chart.credentialsSecretName", value: "absent", with: app + "chart.version: 3.0.0", given: push(second, "two", "3.0.0"), later: r.obstacle("absent")},
		{field: app + "dependsOn", value: "[nothing]", later: r.obstacle(`"nothing" is neither an application nor an enabled addon`)},

		{
			field: "applications.plain.manifests", value: manifest("second"), effect: r.inTenant("v1/ConfigMap", "letter", "{.data.text}", "second"),
			given: r.set("applications: {app: null, plain: {manifests: " + manifest("first") + "}}"),
		},
		// The namespace of an application cannot change, so this one is new.
		{
			field: "applications.moved.namespace", value: "elsewhere", later: r.inTenant("v1/ConfigMap", "letter", "{.metadata.namespace}", "elsewhere"),
			with: "applications: {plain: null, moved: {manifests: " + manifest("third") + "}}",
		},
	}
}
