package hibernation

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// A Webhook is what validating and mutating admission webhooks have in common.
type Webhook struct {
	// Configuration is the kind and name of the object that declares it.
	Configuration     string
	Name              string
	ClientConfig      admissionv1.WebhookClientConfig
	FailurePolicy     *admissionv1.FailurePolicyType
	Rules             []admissionv1.RuleWithOperations
	NamespaceSelector *metav1.LabelSelector
	ObjectSelector    *metav1.LabelSelector
}

// Namespaces lists those whose labels decide whether w blocks waking.
func (w Webhook) Namespaces() []string {
	if w.ClientConfig.Service == nil {
		return nil
	}
	return []string{metav1.NamespaceSystem, corev1.NamespaceNodeLease, w.ClientConfig.Service.Namespace}
}

// A write is one that must succeed before a webhook's own pod can run again.
type write struct {
	group, resource string
	// namespace is empty for a cluster-scoped resource.
	namespace string
}

func writesBefore(webhookNamespace string) []write {
	return []write{
		{"", "nodes", ""},
		{"certificates.k8s.io", "certificatesigningrequests", ""},
		{"", "secrets", metav1.NamespaceSystem},
		{"", "pods", metav1.NamespaceSystem},
		{"", "pods", webhookNamespace},
		{"coordination.k8s.io", "leases", metav1.NamespaceSystem},
		{"coordination.k8s.io", "leases", corev1.NamespaceNodeLease},
	}
}

// Blocks returns the writes, such as "pods in kube-system", that w would refuse
// once its pods are gone and that the cluster needs to bring them back. It
// returns "" if the cluster can wake in spite of w.
func (w Webhook) Blocks(namespaceLabels map[string]labels.Set) string {
	failsOpen := w.FailurePolicy != nil && *w.FailurePolicy == admissionv1.Ignore
	// A selector that needs a label is one that objects opt in to, and system ones do not.
	if failsOpen || w.ClientConfig.Service == nil || !selects(w.ObjectSelector, nil) {
		return ""
	}
	for _, needed := range writesBefore(w.ClientConfig.Service.Namespace) {
		switch {
		case !slices.ContainsFunc(w.Rules, needed.matches):
		case needed.namespace == "":
			return needed.resource
		case selects(w.NamespaceSelector, namespaceLabels[needed.namespace]):
			return needed.resource + " in " + needed.namespace
		}
	}
	return ""
}

func (w write) matches(rule admissionv1.RuleWithOperations) bool {
	otherScope := admissionv1.ClusterScope
	if w.namespace == "" {
		otherScope = admissionv1.NamespacedScope
	}
	r := w.resource
	return (rule.Scope == nil || *rule.Scope != otherScope) &&
		hasAny(rule.Operations, admissionv1.OperationAll, admissionv1.Create, admissionv1.Update, admissionv1.Delete) &&
		hasAny(rule.APIGroups, "*", w.group) &&
		hasAny(rule.Resources, "*", "*/*", "*/status", r, r+"/*", r+"/status", r+"/binding", r+"/approval")
}

func hasAny[T comparable](list []T, values ...T) bool {
	return slices.ContainsFunc(values, func(v T) bool { return slices.Contains(list, v) })
}

// selects takes a selector that it cannot read as one that selects everything.
func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || parsed.Matches(set)
}
