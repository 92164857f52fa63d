package hibernation

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// FindBlocker names the first of a tenant's webhooks that would keep it from
// waking, with the remedy. It returns "" if there is none.
func FindBlocker(ctx context.Context, tenant kubernetes.Interface) (string, error) {
	webhooks, err := listWebhooks(ctx, tenant)
	if err != nil {
		return "", err
	}
	namespaces := map[string]labels.Set{}
	for _, w := range webhooks {
		for _, name := range w.Namespaces() {
			if _, known := namespaces[name]; known {
				continue
			}
			namespace, err := tenant.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
			if client.IgnoreNotFound(err) != nil {
				return "", fmt.Errorf("cannot read a namespace: %w", err)
			}
			namespaces[name] = namespace.GetLabels()
		}
		if writes := w.Blocks(namespaces); writes != "" {
			return fmt.Sprintf("webhook %.253s of %.300s fails closed on %.100s, so its own pods could never return: exempt them, or set its failurePolicy to Ignore",
				w.Name, w.Configuration, writes), nil
		}
	}
	return "", nil
}

func listWebhooks(ctx context.Context, tenant kubernetes.Interface) ([]Webhook, error) {
	admission := tenant.AdmissionregistrationV1()
	validating, err := admission.ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot list validating webhooks: %w", err)
	}
	mutating, err := admission.MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot list mutating webhooks: %w", err)
	}
	var all []Webhook
	for _, c := range validating.Items {
		for _, w := range c.Webhooks {
			all = append(all, Webhook{"ValidatingWebhookConfiguration " + c.Name, w.Name, w.ClientConfig, w.FailurePolicy, w.Rules, w.NamespaceSelector, w.ObjectSelector})
		}
	}
	for _, c := range mutating.Items {
		for _, w := range c.Webhooks {
			all = append(all, Webhook{"MutatingWebhookConfiguration " + c.Name, w.Name, w.ClientConfig, w.FailurePolicy, w.Rules, w.NamespaceSelector, w.ObjectSelector})
		}
	}
	return all, nil
}
