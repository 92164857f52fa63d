package catalog

import "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"

// defaultCharts names, for each minor, the newest line of a chart that
// upstream supports there; docs/support.md lists the exceptions. Cilium and
// cert-manager move one line at a time, as their upgrades require, and the
// Gateway API follows Cilium.
func defaultCharts() map[string]v1alpha1.Chart {
	const (
		cloudNativePG = "https://cloudnative-pg.github.io/charts"
		kserve        = "oci://ghcr.io/kserve/charts"
		prometheus    = "oci://ghcr.io/prometheus-community/charts"
		victoria      = "https://victoriametrics.github.io/helm-charts"
	)
	return map[string]v1alpha1.Chart{
		"cilium": {
			Repository: "https://helm.cilium.io", Version: "1.20.0",
			VersionByMinor: map[string]string{"v1.30": "1.18.12", "v1.31": "1.18.12", "v1.32": "1.19.6"},
		},
		"gateway-api": {
			Manifests: "https://github.com/kubernetes-sigs/gateway-api/releases/download/{version}/standard-install.yaml", Version: "v1.6.1",
			VersionByMinor: map[string]string{"v1.30": "v1.3.0", "v1.31": "v1.3.0", "v1.32": "v1.4.1"},
		},
		"cert-manager": {
			Repository: "oci://quay.io/jetstack/charts", Version: "v1.21.1",
			VersionByMinor: map[string]string{"v1.30": "v1.18.6", "v1.31": "v1.19.6", "v1.32": "v1.20.3"},
		},
		"flux2": {
			Repository: "https://fluxcd-community.github.io/helm-charts", Version: "2.18.3",
			VersionByMinor: map[string]string{"v1.30": "2.15.0", "v1.31": "2.16.4", "v1.32": "2.17.2"},
		},
		"ingress-nginx": {
			Repository: "https://kubernetes.github.io/ingress-nginx", Version: "4.15.1",
			VersionByMinor: map[string]string{"v1.30": "4.14.5"},
		},
		"metrics-server": {
			Repository: "https://kubernetes-sigs.github.io/metrics-server", Version: "3.13.1",
			VersionByMinor: map[string]string{"v1.30": "3.12.2"},
		},
		"coredns":                  {Repository: "https://coredns.github.io/helm", Version: "1.46.2"},
		"vertical-pod-autoscaler":  {Repository: "https://kubernetes.github.io/autoscaler", Version: "0.11.0"},
		"gpu-operator":             {Repository: "https://helm.ngc.nvidia.com/nvidia", Version: "v26.7.0"},
		"kueue":                    {Repository: "oci://registry.k8s.io/kueue/charts", Version: "0.17.8"},
		"nfs-server-provisioner":   {Repository: "https://kubernetes-sigs.github.io/nfs-ganesha-server-and-external-provisioner", Version: "1.8.0"},
		"kube-state-metrics":       {Repository: prometheus, Version: "8.4.0"},
		"prometheus-node-exporter": {Repository: prometheus, Version: "4.56.1"},
		"victoria-metrics-agent":   {Repository: victoria, Version: "0.46.0"},
		"victoria-logs-collector":  {Repository: victoria, Version: "0.3.7"},
		"velero":                   {Repository: "https://vmware-tanzu.github.io/helm-charts", Version: "12.1.0"},
		// Upstream has no chart. Skerry writes the objects, unless a repository is set.
		"kubevirt-csi-node": {},

		"jupyterhub":             {Repository: "https://hub.jupyter.org/helm-chart", Version: "4.4.0"},
		"airflow":                {Repository: "https://airflow.apache.org", Version: "1.22.0"},
		"mlflow":                 {Repository: "https://community-charts.github.io/helm-charts", Version: "1.11.5"},
		"kuberay-operator":       {Repository: "https://ray-project.github.io/kuberay-helm", Version: "1.7.0"},
		"kserve-crd":             {Repository: kserve, Version: "v0.20.0"},
		"kserve-resources":       {Repository: kserve, Version: "v0.20.0"},
		"kserve-runtime-configs": {Repository: kserve, Version: "v0.20.0"},
		"cloudnative-pg":         {Repository: cloudNativePG, Version: "0.29.0"},
		"postgresql":             {Repository: cloudNativePG, Name: "cluster", Version: "0.8.1"},
		"minio":                  {Repository: "https://charts.min.io", Version: "5.4.0"},
		"external-secrets":       {Repository: "https://charts.external-secrets.io", Version: "2.9.0"},
	}
}

// withAddonDefaults adds the choices behind addons and the ML stack.
func withAddonDefaults(spec v1alpha1.CatalogSpec) v1alpha1.CatalogSpec {
	spec.Charts = defaultCharts()
	spec.Images.CSINodeDriverRegistrar = "registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.15.0"
	// Earlier patches of this line send checksums even when they are switched off.
	spec.Images.VeleroPlugin = "docker.io/velero/velero-plugin-for-aws:v1.14.3"
	spec.Images.Restic = "docker.io/restic/restic:0.18.1"
	// Like the bare tag 16 before it, the system flavour has Barman, which backups set in an override need.
	spec.Images.PostgreSQL = "ghcr.io/cloudnative-pg/postgresql:16.16-system-trixie"
	// MinIO's own images are no longer published. Silo is a maintained fork.
	spec.Images.MinIO = "docker.io/pgsty/silo:RELEASE.2026-11-12T00-00-00Z"
	spec.Images.MinIOClient = "docker.io/pgsty/mc:RELEASE.2026-11-12T00-00-00Z"
	spec.Backups = v1alpha1.Backups{Region: "us-east-1", CredentialsSecretName: "velero-credentials"}
	spec.TrustBundle = v1alpha1.TrustBundle{
		Namespace: "nova-cert-management",
		Selector:  "nova-platform.io/trusted-ca-bundle-inject=enabled",
		Key:       "ca.crt",
	}
	spec.ML = v1alpha1.ML{
		SourceNamespace: "skerry-ml",
		// Kamaji needs the first, and routed hosts the second.
		HostProvides: map[string]bool{"cert-manager": true, "ingress-nginx": true},
		Vault: v1alpha1.Vault{
			Prefix:             "nova-secrets/data/credentials/external-integrations",
			TokenSecretName:    "vault-token",
			ClusterSecretStore: "vault",
		},
	}
	return spec
}
