// Package hooks registers admission webhooks, and serves those of the stand-ins.
package hooks

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
)

// A Hook sees the writes to one resource.
type Hook struct {
	// Name is unique, and has three parts or more, as in vm.kubevirt.io.
	Name string
	// Resource is a plural, and may name a subresource, as in pods/eviction.
	Group, Resource string
	// Operation limits the hook to one. Left out, it sees creations and updates.
	Operation admissionv1.OperationType
	// Labels limit the hook to the objects that have them.
	Labels   map[string]string
	Mutating bool
	// Handler is for Serve, and Path for Register.
	Handler admission.Handler
	Path    string
}

// Serve registers hooks with an API server on this machine and returns. They
// are served on loopback until ctx ends.
func Serve(ctx context.Context, cfg *rest.Config, hooks ...Hook) error {
	mux := http.NewServeMux()
	url, ca, err := listen(ctx, mux)
	if err != nil {
		return fmt.Errorf("cannot serve webhooks: %w", err)
	}
	for i, h := range hooks {
		hooks[i].Path = "/" + h.Name
		mux.Handle(hooks[i].Path, &admission.Webhook{Handler: h.Handler})
	}
	return Register(ctx, cfg, url, ca, hooks...)
}

// Register has an API server call hooks below a URL.
func Register(ctx context.Context, cfg *rest.Config, url string, caBundle []byte, hooks ...Hook) error {
	client, err := kubernetes.NewForConfig(cfg)
	if err != nil {
		return fmt.Errorf("cannot create a client: %w", err)
	}
	for _, h := range hooks {
		if err := h.register(ctx, client, admissionv1.WebhookClientConfig{URL: new(url + h.Path), CABundle: caBundle}); err != nil {
			return fmt.Errorf("cannot register webhook %s: %w", h.Name, err)
		}
	}
	return nil
}

func listen(ctx context.Context, handler http.Handler) (url string, caBundle []byte, err error) {
	ca, err := pki.NewCA("webhooks")
	if err != nil {
		return "", nil, err
	}
	pair, err := ca.Issue(pki.Subject{Name: "webhooks", Hosts: []string{"127.0.0.1"}})
	if err != nil {
		return "", nil, err
	}
	cert, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return "", nil, err
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{cert}})
	if err != nil {
		return "", nil, err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return "https://" + listener.Addr().String(), ca.Cert, nil
}

func (h Hook) register(ctx context.Context, client kubernetes.Interface, at admissionv1.WebhookClientConfig) error {
	meta, selector := metav1.ObjectMeta{Name: h.Name}, &metav1.LabelSelector{MatchLabels: h.Labels}
	operations := []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}
	if h.Operation != "" {
		operations = []admissionv1.OperationType{h.Operation}
	}
	rules := []admissionv1.RuleWithOperations{{
		Operations: operations,
		Rule:       admissionv1.Rule{APIGroups: []string{h.Group}, APIVersions: []string{"*"}, Resources: []string{h.Resource}},
	}}
	effects, versions, timeout := new(admissionv1.SideEffectClassNoneOnDryRun), []string{"v1"}, new(int32(30))

	api := client.AdmissionregistrationV1()
	if h.Mutating {
		_, err := api.MutatingWebhookConfigurations().Create(ctx, &admissionv1.MutatingWebhookConfiguration{
			ObjectMeta: meta,
			Webhooks: []admissionv1.MutatingWebhook{{
				Name: h.Name, ClientConfig: at, Rules: rules, ObjectSelector: selector,
				SideEffects: effects, AdmissionReviewVersions: versions, TimeoutSeconds: timeout,
			}},
		}, metav1.CreateOptions{})
		return err
	}
	_, err := api.ValidatingWebhookConfigurations().Create(ctx, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: meta,
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: h.Name, ClientConfig: at, Rules: rules, ObjectSelector: selector,
			SideEffects: effects, AdmissionReviewVersions: versions, TimeoutSeconds: timeout,
		}},
	}, metav1.CreateOptions{})
	return err
}
