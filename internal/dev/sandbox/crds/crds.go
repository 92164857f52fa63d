// Package crds provides the definitions of the Kamaji and KubeVirt kinds that
// Skerry drives, for API servers on which neither is installed.
package crds

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// A kind is an upstream kind, less its schema.
type kind struct {
	group, version, name string
	scope                extv1.ResourceScope
	statusSubresource    bool
}

var kinds = []kind{
	{"kamaji.clastix.io", "v1alpha1", "TenantControlPlane", extv1.NamespaceScoped, true},
	{"kamaji.clastix.io", "v1alpha1", "DataStore", extv1.ClusterScoped, true},
	{"kubevirt.io", "v1", "VirtualMachine", extv1.NamespaceScoped, true},
	{"kubevirt.io", "v1", "VirtualMachineInstance", extv1.NamespaceScoped, false},
	{"kubevirt.io", "v1", "KubeVirt", extv1.NamespaceScoped, true},
	{"instancetype.kubevirt.io", "v1beta1", "VirtualMachineClusterInstancetype", extv1.ClusterScoped, false},
	{"cdi.kubevirt.io", "v1beta1", "DataVolume", extv1.NamespaceScoped, true},
}

// storageProfile is only read, by `skerry doctor`, so its schema checks nothing of ours.
var storageProfile = kind{"cdi.kubevirt.io", "v1beta1", "StorageProfile", extv1.ClusterScoped, false}

// volumeSnapshot has no definition among upstream's.
var volumeSnapshot = kind{"snapshot.storage.k8s.io", "v1", "VolumeSnapshot", extv1.NamespaceScoped, true}

// WatchedByKubeVirt returns the further kinds without which the real
// virt-api and virt-controller do not start. They accept any field.
func WatchedByKubeVirt() (crds []*extv1.CustomResourceDefinition) {
	add := func(group, version string, scope extv1.ResourceScope, names ...string) {
		for _, name := range names {
			crds = append(crds, kind{group + "kubevirt.io", version, name, scope, true}.schemaless())
		}
	}
	const vm = "VirtualMachine"
	add("", "v1", extv1.NamespaceScoped, vm+"InstanceMigration", vm+"InstancePreset", vm+"InstanceReplicaSet")
	add("backup.", "v1alpha1", extv1.NamespaceScoped, vm+"Backup", vm+"BackupTracker")
	add("cdi.", "v1beta1", extv1.NamespaceScoped, "DataSource")
	add("cdi.", "v1beta1", extv1.ClusterScoped, "CDI", "CDIConfig")
	add("clone.", "v1beta1", extv1.NamespaceScoped, vm+"Clone")
	add("export.", "v1beta1", extv1.NamespaceScoped, vm+"Export")
	add("instancetype.", "v1beta1", extv1.NamespaceScoped, vm+"Instancetype", vm+"Preference")
	add("instancetype.", "v1beta1", extv1.ClusterScoped, vm+"ClusterPreference")
	add("migrations.", "v1alpha1", extv1.ClusterScoped, "MigrationPolicy")
	add("pool.", "v1beta1", extv1.NamespaceScoped, vm+"Pool")
	add("snapshot.", "v1beta1", extv1.NamespaceScoped, vm+"Snapshot", vm+"SnapshotContent", vm+"Restore")
	return crds
}

// Upstream returns a definition for each kind: the real one from
// $SKERRY_UPSTREAM/crds when that is set, else one that accepts any field.
func Upstream() ([]*extv1.CustomResourceDefinition, error) {
	dir := os.Getenv("SKERRY_UPSTREAM")
	crds := make([]*extv1.CustomResourceDefinition, len(kinds))
	for i, k := range kinds {
		if dir == "" {
			crds[i] = k.schemaless()
			continue
		}
		var err error
		if crds[i], err = Read(filepath.Join(dir, "crds", k.group+"_"+k.plural()+".yaml")); err != nil {
			return nil, fmt.Errorf("cannot use SKERRY_UPSTREAM: %w", err)
		}
	}
	return append(crds, storageProfile.schemaless(), volumeSnapshot.schemaless()), nil
}

// Read loads a definition without its descriptions. They are most of its size,
// and so of the time that an API server takes over it.
func Read(path string) (*extv1.CustomResourceDefinition, error) {
	crd := &extv1.CustomResourceDefinition{}
	data, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(data, crd)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", filepath.Base(path), err)
	}
	// Nothing serves a conversion webhook, and only one version is used.
	crd.Spec.Conversion = nil
	for _, version := range crd.Spec.Versions {
		dropDescriptions(version.Schema.OpenAPIV3Schema)
	}
	return crd, nil
}

func dropDescriptions(schema *extv1.JSONSchemaProps) {
	if schema == nil {
		return
	}
	schema.Description = ""
	for name, property := range schema.Properties {
		dropDescriptions(&property)
		schema.Properties[name] = property
	}
	if schema.Items != nil {
		dropDescriptions(schema.Items.Schema)
	}
	if schema.AdditionalProperties != nil {
		dropDescriptions(schema.AdditionalProperties.Schema)
	}
}

// Install creates the definitions of Upstream, and waits until they are served.
func Install(ctx context.Context, cfg *rest.Config) error {
	crds, err := Upstream()
	if err != nil {
		return err
	}
	return Create(ctx, cfg, crds...)
}

// Create creates definitions, and waits until they are served.
func Create(ctx context.Context, cfg *rest.Config, crds ...*extv1.CustomResourceDefinition) error {
	client, err := extclient.NewForConfig(cfg)
	if err != nil {
		return fmt.Errorf("cannot create a client: %w", err)
	}
	for _, crd := range crds {
		if _, err := client.CustomResourceDefinitions().Create(ctx, crd, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("cannot create %s: %w", crd.Name, err)
		}
	}
	for _, crd := range crds {
		err := wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			got, err := client.CustomResourceDefinitions().Get(ctx, crd.Name, metav1.GetOptions{})
			return err == nil && apihelpers.IsCRDConditionTrue(got, extv1.Established), err
		})
		if err != nil {
			return fmt.Errorf("cannot wait for %s: %w", crd.Name, err)
		}
	}
	return nil
}

func (k kind) plural() string {
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: k.name})
	return plural.Resource
}

func (k kind) schemaless() *extv1.CustomResourceDefinition {
	version := extv1.CustomResourceDefinitionVersion{
		Name: k.version, Served: true, Storage: true,
		Schema: &extv1.CustomResourceValidation{
			OpenAPIV3Schema: &extv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
		},
	}
	if k.statusSubresource {
		version.Subresources = &extv1.CustomResourceSubresources{Status: &extv1.CustomResourceSubresourceStatus{}}
	}
	// Only groups under k8s.io need the annotation.
	approval := map[string]string{extv1.KubeAPIApprovedAnnotation: "unapproved, a stand-in"}
	return &extv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: k.plural() + "." + k.group, Annotations: approval},
		Spec: extv1.CustomResourceDefinitionSpec{
			Group:    k.group,
			Names:    extv1.CustomResourceDefinitionNames{Kind: k.name, Plural: k.plural()},
			Scope:    k.scope,
			Versions: []extv1.CustomResourceDefinitionVersion{version},
		},
	}
}
