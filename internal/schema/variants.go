// Package schema turns each Go schema in apis/v1alpha1 into the kinds that
// users write. A kind is a row in a table: a name, a scope and the few fields
// in which it differs from its schema. Other products' kinds add a schema of their own.
package schema

import (
	"strings"

	xpextv1 "github.com/crossplane/crossplane/apis/v2/apiextensions/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
)

// Version is the API version of every kind.
const Version = "v1alpha1"

// Group is the API group of the Go schemas, and of Skerry's own kinds.
const Group = "skerry.dev"

// The Go schemas.
const (
	SourceCluster          = "KubernetesCluster"
	SourceMLCluster        = "MLCluster"
	SourceMLInfrastructure = "MLInfrastructure"
)

// The function packages, as folders under package/.
const (
	FunctionCluster = "function-cluster"
	FunctionML      = "function-ml"
)

// Names are the names of a kind.
type Names struct {
	Kind   string
	Plural string
	Short  []string
}

// A Rule is a CEL rule that holds for one variant only.
type Rule struct {
	// Path is the dotted path of the field that the rule sits on.
	Path    string
	Rule    string
	Message string
}

// A Variant is one XRD over a Go schema.
type Variant struct {
	Names

	Group string
	Scope xpextv1.CompositeResourceScope
	// Claim names the variant's claim, if it has one.
	Claim *Names

	// Source is the Go kind that supplies the schema.
	Source string
	// Foreign is true of another product's kind. It has a Go type of its own,
	// whose schema is laid over the source's, and its function converts it.
	Foreign bool
	// Function is the folder under package/ of the function that composes it.
	Function string
	// Package is the folder under package/ of the Configuration that ships it.
	Package string

	// Omit and Require list dotted paths of the source's fields.
	Omit    []string
	Require []string
	Rules   []Rule
}

// Variants lists every XRD that Skerry ships.
var Variants = []Variant{
	{
		Group: Group, Names: Names{Kind: "KubernetesCluster", Plural: "kubernetesclusters", Short: []string{"kc", "skc"}},
		Scope:  xpextv1.CompositeResourceScopeNamespaced,
		Source: SourceCluster, Function: FunctionCluster, Package: "configuration",
		Omit: []string{"spec.targetNamespace"},
	},
	{
		Group: Group, Names: Names{Kind: "XKubernetesCluster", Plural: "xkubernetesclusters", Short: []string{"xkc"}},
		Claim:  &Names{Kind: "KubernetesClusterClaim", Plural: "kubernetesclusterclaims", Short: []string{"kcc"}},
		Scope:  xpextv1.CompositeResourceScopeLegacyCluster,
		Source: SourceCluster, Function: FunctionCluster, Package: "configuration",
		// The claim shares this schema and has no claimRef, which dyn hides
		// from the type checker.
		Rules: []Rule{
			{
				Rule:    "self.kind != 'XKubernetesCluster' || has(dyn(self.spec).claimRef) || has(self.spec.targetNamespace)",
				Message: "spec.targetNamespace is required: name the namespace in which the cluster runs",
			},
			{
				// Crossplane lets any claim bind an unclaimed composite by name.
				Path:    "spec",
				Rule:    "has(dyn(oldSelf).claimRef) || !has(dyn(self).claimRef)",
				Message: "a cluster that was made without a claim cannot be claimed: create the claim without spec.resourceRef",
			},
		},
	},
	{
		Group: "apps.cozystack.io", Names: Names{Kind: "Kubernetes", Plural: "kuberneteses"}, Foreign: true,
		Scope:  xpextv1.CompositeResourceScopeNamespaced,
		Source: SourceCluster, Function: FunctionCluster, Package: "configuration-cozystack",
		Omit: []string{"spec.targetNamespace"},
	},

	teamML(SourceMLCluster, "mlclusters", "mlc"),
	teamML(SourceMLInfrastructure, "mlinfrastructures", "mli"),
	adminML(SourceMLCluster, Group, Names{Kind: "XMLCluster", Plural: "xmlclusters"}, "configuration-ml"),
	adminML(SourceMLInfrastructure, Group, Names{Kind: "XMLInfrastructure", Plural: "xmlinfrastructures"}, "configuration-ml"),
	adminML(SourceMLCluster, novaGroup, Names{Kind: "MLCluster", Plural: "mlclusters"}, "configuration-nova"),
	adminML(SourceMLInfrastructure, novaGroup, Names{Kind: "MLInfrastructure", Plural: "mlinfrastructures"}, "configuration-nova"),
}

const novaGroup = "apps.nova-platform.io"

// teamML is a namespaced ML kind, which reaches only the clusters beside it.
func teamML(source, plural, short string) Variant {
	return Variant{
		Group: Group, Names: Names{Kind: source, Plural: plural, Short: []string{short}},
		Scope:  xpextv1.CompositeResourceScopeNamespaced,
		Source: source, Function: FunctionML, Package: "configuration-ml",
		Omit: []string{"spec.clusterRef.namespace"}, Require: []string{"spec.clusterRef"},
		Rules: fixedClusterRef("name", "kind"),
	}
}

// adminML is a cluster-scoped ML kind, which reaches any cluster or the host.
func adminML(source, group string, names Names, configuration string) Variant {
	return Variant{
		Group: group, Names: names, Foreign: group != Group,
		Scope:  xpextv1.CompositeResourceScopeCluster,
		Source: source, Function: FunctionML, Package: configuration,
		Require: []string{"spec.clusterRef.namespace"},
		Rules:   fixedClusterRef("name", "namespace", "kind"),
	}
}

// fixedClusterRef refuses a change of these fields, unless status says that they name
// no cluster. The rules are at the root, since only there can they read status.
func fixedClusterRef(fields ...string) (rules []Rule) {
	for _, field := range fields {
		rule := "(has(oldSelf.status) && has(oldSelf.status.clusterMissing) && oldSelf.status.clusterMissing) || " +
			"!has(self.spec.clusterRef) || !has(oldSelf.spec.clusterRef) || !has(self.FIELD) || !has(oldSelf.FIELD) || self.FIELD == oldSelf.FIELD"
		escaped := strings.Replace(field, "namespace", "__namespace__", 1) // CEL reserves the word.
		rules = append(rules, Rule{
			Rule:    strings.ReplaceAll(rule, "FIELD", "spec.clusterRef."+escaped),
			Message: "spec.clusterRef." + field + " cannot change while that cluster exists, as the data would stay behind: create another resource for the other cluster",
		})
	}
	return rules
}

// Name is the name of the variant's XRD, and of its default Composition.
func (v Variant) Name() string { return v.Plural + "." + v.Group }

// GroupVersionKind identifies the variant's composite resource.
func (v Variant) GroupVersionKind() kschema.GroupVersionKind {
	return kschema.GroupVersionKind{Group: v.Group, Version: Version, Kind: v.Kind}
}

// Namespaced reports whether the variant's composite resource has a namespace.
func (v Variant) Namespaced() bool { return v.Scope == xpextv1.CompositeResourceScopeNamespaced }

// Find returns the variant that has this kind as its composite or its claim.
func Find(kind kschema.GroupKind) (Variant, bool) {
	for _, v := range Variants {
		if v.Group == kind.Group && (v.Kind == kind.Kind || v.Claim != nil && v.Claim.Kind == kind.Kind) {
			return v, true
		}
	}
	return Variant{}, false
}

// Over returns the variants of one Go schema.
func Over(source string) []Variant {
	var variants []Variant
	for _, v := range Variants {
		if v.Source == source {
			variants = append(variants, v)
		}
	}
	return variants
}

func (n Names) definition() *extv1.CustomResourceDefinitionNames {
	return &extv1.CustomResourceDefinitionNames{
		Kind:       n.Kind,
		ListKind:   n.Kind + "List",
		Plural:     n.Plural,
		Singular:   strings.ToLower(n.Kind),
		ShortNames: n.Short,
		Categories: []string{"skerry"},
	}
}
