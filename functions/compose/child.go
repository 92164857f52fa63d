package compose

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/runtime/schema"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
)

// annotationSpecHash tells whether an observed child has the desired spec. The
// specs themselves never compare equal: the API server and the provider add to them.
const annotationSpecHash = "skerry.dev/spec-hash"

// A Child is a composed resource.
type Child struct {
	// Key identifies it within its composite, for good.
	Key  string
	Kind schema.GroupVersionKind

	Name, Namespace     string
	Labels, Annotations map[string]string

	// body is its spec, or a Secret's data.
	body json.RawMessage
	err  error
}

// NewChild returns a child of any kind, in the owner's namespace.
func (in *Input) NewChild(key string, kind schema.GroupVersionKind, name string, spec any) Child {
	data, err := json.Marshal(spec)
	sum := sha256.Sum256(data)
	return Child{
		Key: key, Kind: kind, Name: name, Namespace: in.Owner.Namespace,
		Labels:      map[string]string{},
		Annotations: map[string]string{annotationSpecHash: hex.EncodeToString(sum[:8])},
		body:        data, err: err,
	}
}

// Secret returns a child that is a Secret.
func (in *Input) Secret(key, name string, data map[string][]byte) Child {
	return in.NewChild(key, secretKind, name, data)
}

var secretKind = schema.GroupVersionKind{Version: "v1", Kind: "Secret"}

// Managed returns one of Skerry's namespaced managed resources, such as a
// "NodePool". It sets no management policy, so that an admin's stays in force.
func (in *Input) Managed(key, kind, name string, forProvider any) Child {
	return in.ManagedOn("", key, kind, name, forProvider)
}

// ManagedOn is Managed for the host of a ClusterProviderConfig, or with "" for the default host.
func (in *Input) ManagedOn(host, key, kind, name string, forProvider any) Child {
	spec := struct {
		ForProvider any                           `json:"forProvider"`
		Config      *xpv2.ProviderConfigReference `json:"providerConfigRef,omitempty"`
	}{ForProvider: forProvider}
	if host != "" {
		spec.Config = &xpv2.ProviderConfigReference{Kind: "ClusterProviderConfig", Name: host}
	}
	child := in.NewChild(key, infra.GroupVersion.WithKind(kind), name, spec)
	if host != "" {
		child.Annotations[names.AnnotationPlacedOn] = host
	}
	child.Annotations[meta.AnnotationKeyExternalName] = name
	return child
}

func (c Child) encode() (*structpb.Struct, error) {
	if c.err != nil {
		return nil, c.err
	}
	body, err := parseValue(c.body)
	if err != nil {
		return nil, err
	}
	metadata := fields{"name": structpb.NewStringValue(c.Name)}
	if c.Namespace != "" {
		metadata["namespace"] = structpb.NewStringValue(c.Namespace)
	}
	if len(c.Labels) > 0 {
		metadata["labels"] = textsValue(c.Labels)
	}
	metadata["annotations"] = textsValue(c.Annotations)

	bodyField := "spec"
	if c.Kind == secretKind {
		bodyField = "data"
	}
	return &structpb.Struct{Fields: fields{
		"apiVersion": structpb.NewStringValue(c.Kind.GroupVersion().String()),
		"kind":       structpb.NewStringValue(c.Kind.Kind),
		"metadata":   structValue(metadata),
		bodyField:    body,
	}}, nil
}

// Existing returns the children as they were last composed. A refusal emits
// them again, or Crossplane would delete them.
func (in *Input) Existing() []Child {
	var children []Child
	for _, key := range slices.Sorted(maps.Keys(in.request.GetObserved().GetResources())) {
		o := in.Observed(key)
		if o.Text("metadata", "annotations", annotationSpecHash) == "" {
			continue // Another step of the pipeline composed it.
		}
		child := Child{
			Key: key, Kind: schema.FromAPIVersionAndKind(o.Text("apiVersion"), o.Text("kind")),
			Name: o.Text("metadata", "name"), Namespace: o.Text("metadata", "namespace"),
			Labels:      pick(o, "labels", isOurLabel),
			Annotations: pick(o, "annotations", isOurAnnotation),
		}
		if child.Kind == secretKind {
			child.body, child.err = json.Marshal(o.at("data").AsInterface())
		} else {
			child.body, child.err = composedSpec(o)
		}
		children = append(children, child)
	}
	return children
}

func isOurLabel(key string) bool { return strings.HasPrefix(key, names.Prefix) }

func isOurAnnotation(key string) bool {
	return slices.Contains([]string{
		annotationSpecHash, meta.AnnotationKeyExternalName, infra.AnnotationRoutedHosts, infra.AnnotationStartAnew,
		names.AnnotationDeletionProtection, names.AnnotationTargetMinor, names.AnnotationPlacedOn,
		names.AnnotationComposed, names.AnnotationRelease, names.AnnotationHeld,
	}, key)
}

func pick(o Object, field string, wanted func(string) bool) map[string]string {
	picked := map[string]string{}
	for key, value := range o.at("metadata", field).GetStructValue().GetFields() {
		if wanted(key) {
			picked[key] = value.GetStringValue()
		}
	}
	return picked
}

// composedSpec leaves out what others write: Crossplane applies by force, and
// would undo the autoscaler's latest decision or an admin's policy.
func composedSpec(o Object) (json.RawMessage, error) {
	spec := o.at("spec").GetStructValue().AsMap()
	if forProvider, ok := spec["forProvider"].(map[string]any); ok && o.Text("apiVersion") == infra.GroupVersion.String() {
		// Another provider's resource keeps its policy, which may be the function's own.
		delete(spec, "managementPolicies")
		if o.Text("metadata", "annotations", names.AnnotationPlacedOn) == "" {
			delete(spec, "providerConfigRef")
		}
		if o.Text("kind") == "NodePool" {
			delete(forProvider, "replicas")
			delete(forProvider, "removeNodes")
		}
	}
	data, err := json.Marshal(spec)
	if err != nil {
		return nil, fmt.Errorf("cannot copy the observed spec: %w", err)
	}
	return data, nil
}
