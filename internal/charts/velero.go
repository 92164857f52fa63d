package charts

import (
	"path"

	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/helm/values"
)

const (
	velero            = "velero"
	veleroCredentials = "velero-credentials"
	veleroTrust       = "trust-bundle"
	veleroTrustFolder = "/etc/skerry/trust"
	veleroTrustKey    = "ca.crt"
)

type backupLocation struct {
	Name     string `json:"name"`
	Provider string `json:"provider"`
	Bucket   string `json:"bucket"`
	Prefix   string `json:"prefix"`
	Default  bool   `json:"default"`
	Config   struct {
		Region    string `json:"region"`
		URL       string `json:"s3Url,omitempty"`
		PathStyle bool   `json:"s3ForcePathStyle,omitempty"`
		// Checksum switches checksums off when it is empty, and means CRC32 when it is left out.
		Checksum *string `json:"checksumAlgorithm,omitempty"`
	} `json:"config"`
}

type extraVolumes struct {
	Volumes []corev1.Volume      `json:"extraVolumes,omitempty"`
	Mounts  []corev1.VolumeMount `json:"extraVolumeMounts,omitempty"`
}

type veleroValues struct {
	extraVolumes

	Backups     bool `json:"backupsEnabled"`
	Snapshots   bool `json:"snapshotsEnabled"`
	Credentials struct {
		UseSecret      bool   `json:"useSecret"`
		ExistingSecret string `json:"existingSecret,omitempty"`
	} `json:"credentials"`
	Configuration struct {
		Locations  []backupLocation `json:"backupStorageLocation,omitempty"`
		FileBackup bool             `json:"defaultVolumesToFsBackup"`
		Env        []corev1.EnvVar  `json:"extraEnvVars,omitempty"`
	} `json:"configuration,omitzero"`
	PodAnnotations  map[string]string  `json:"podAnnotations"`
	Plugins         []corev1.Container `json:"initContainers,omitempty"`
	DeployNodeAgent bool               `json:"deployNodeAgent"`
	NodeAgent       struct {
		extraVolumes

		Tolerations []corev1.Toleration `json:"tolerations"`
	} `json:"nodeAgent,omitzero"`
}

// velero adds Velero, with the team's store, or else the Catalog's, or else none.
func (b *Builder) velero(c Cluster) {
	raw := c.Spec.Addons.Velero.ValuesOverride
	override := values.Unwrap(b.override(velero, raw), velero)
	configuration, _ := override["configuration"].(values.Values)

	v := veleroValues{PodAnnotations: Evictable()}
	var secrets []infra.AddonSecret
	var bundle *infra.AddonTrustBundle
	switch store := b.Catalog.Backups; {
	case hasList(configuration, "backupStorageLocation"):
		v.backUp(b.Catalog.Images.VeleroPlugin)
		v.Credentials.UseSecret = override["credentials"] != nil
	case store.Bucket != "":
		v.backUp(b.Catalog.Images.VeleroPlugin)
		location := backupLocation{Name: "default", Provider: "aws", Default: true, Bucket: c.expand(store.Bucket), Prefix: path.Join(c.Namespace, c.Name)}
		location.Config.Region = store.Region
		if store.Endpoint != "" {
			// Many servers other than Amazon's refuse the checksums that its SDK sends.
			location.Config.URL, location.Config.PathStyle, location.Config.Checksum = store.Endpoint, true, new("")
		}
		if store.CASecretName != "" {
			bundle = v.trustStore()
		}
		v.Configuration.Locations = []backupLocation{location}
		v.Credentials.UseSecret = true
		v.Credentials.ExistingSecret = veleroCredentials
		secrets = append(secrets, awsCredentialsFile(store.CredentialsSecretName), repositoryPassword(c.Name))
	default:
		b.Warn("NoBackupStore", "velero has no store, so no backup can be made: set valuesOverride.configuration.backupStorageLocation, or backups.bucket in the Catalog")
	}

	r := b.Chart(velero, velero, v, b.AfterNetwork()...)
	r.NamespaceLabels = privileged()
	r.ValuesOverride = raw
	r.Secrets, r.TrustBundle = secrets, bundle
}

// backUp turns backups on. Volumes are copied file by file, as the tenant's
// driver takes no snapshots.
func (v *veleroValues) backUp(plugin string) {
	v.Backups = true
	v.DeployNodeAgent = true
	v.NodeAgent.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	v.Configuration.FileBackup = true
	v.Plugins = []corev1.Container{{
		Name:         "velero-plugin-for-aws",
		Image:        plugin,
		VolumeMounts: []corev1.VolumeMount{{Name: "plugins", MountPath: "/target"}},
	}}
}

// trustStore has the S3 plugin and Kopia trust the store's authority. The pods that
// Velero starts to move data inherit these variables and volumes.
func (v *veleroValues) trustStore() *infra.AddonTrustBundle {
	v.Volumes = []corev1.Volume{{Name: veleroTrust, VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: veleroTrust}},
	}}}
	v.Mounts = []corev1.VolumeMount{{Name: veleroTrust, MountPath: veleroTrustFolder, ReadOnly: true}}
	v.NodeAgent.extraVolumes = v.extraVolumes
	v.Configuration.Env = []corev1.EnvVar{{Name: "SSL_CERT_FILE", Value: path.Join(veleroTrustFolder, veleroTrustKey)}}
	return &infra.AddonTrustBundle{Name: veleroTrust, Key: veleroTrustKey, PublicRoots: true, BackupStore: true}
}

// repositoryPassword encrypts the copies of volumes, in place of the password that every
// Velero shares. The host keeps it, since the backups must outlive the cluster.
func repositoryPassword(cluster string) infra.AddonSecret {
	return infra.AddonSecret{Name: "velero-repo-credentials", Keys: []infra.AddonSecretEntry{{
		Key: "repository-password", Generate: infra.FormatAlphanumeric, KeepIn: cluster + "-velero-repository",
	}}}
}

func awsCredentialsFile(hostSecret string) infra.AddonSecret {
	return infra.AddonSecret{Name: veleroCredentials, Keys: []infra.AddonSecretEntry{{
		Key: "cloud",
		Parts: []infra.AddonSecretPart{
			{Text: "[default]\naws_access_key_id="},
			{HostSecret: &infra.AddonSecretKey{Name: hostSecret, Key: corev1.BasicAuthUsernameKey}},
			{Text: "\naws_secret_access_key="},
			{HostSecret: &infra.AddonSecretKey{Name: hostSecret, Key: corev1.BasicAuthPasswordKey}},
			{Text: "\n"},
		},
	}}}
}
