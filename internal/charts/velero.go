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
	} `json:"config"`
}

type veleroValues struct {
	Backups     bool `json:"backupsEnabled"`
	Snapshots   bool `json:"snapshotsEnabled"`
	Credentials struct {
		UseSecret      bool   `json:"useSecret"`
		ExistingSecret string `json:"existingSecret,omitempty"`
	} `json:"credentials"`
	Configuration struct {
		Locations  []backupLocation `json:"backupStorageLocation,omitempty"`
		FileBackup bool             `json:"defaultVolumesToFsBackup"`
	} `json:"configuration,omitzero"`
	PodAnnotations  map[string]string  `json:"podAnnotations"`
	Plugins         []corev1.Container `json:"initContainers,omitempty"`
	DeployNodeAgent bool               `json:"deployNodeAgent"`
	NodeAgent       struct {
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
	switch store := b.Catalog.Backups; {
	case hasList(configuration, "backupStorageLocation"):
		v.backUp(b.Catalog.Images.VeleroPlugin)
		v.Credentials.UseSecret = override["credentials"] != nil
	case store.Bucket != "":
		v.backUp(b.Catalog.Images.VeleroPlugin)
		location := backupLocation{Name: "default", Provider: "aws", Default: true, Bucket: c.expand(store.Bucket), Prefix: path.Join(c.Namespace, c.Name)}
		location.Config.Region = store.Region
		location.Config.URL = store.Endpoint
		location.Config.PathStyle = store.Endpoint != ""
		v.Configuration.Locations = []backupLocation{location}
		v.Credentials.UseSecret = true
		v.Credentials.ExistingSecret = veleroCredentials
		secrets = append(secrets, awsCredentialsFile(store.CredentialsSecretName))
	default:
		b.Warn("NoBackupStore", "velero has no store, so no backup can be made: set valuesOverride.configuration.backupStorageLocation, or backups.bucket in the Catalog")
	}

	r := b.Chart(velero, velero, v, b.AfterNetwork()...)
	r.NamespaceLabels = privileged()
	r.ValuesOverride = raw
	r.Secrets = secrets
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
