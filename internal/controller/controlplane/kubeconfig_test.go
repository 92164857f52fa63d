package controlplane

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/test/must"
)

var alias = infra.KubeconfigSecret{Name: "alias", Key: "admin.conf", SecondKey: "super-admin.conf", Optional: true}

func TestAnOptionalSecretWaitsForItsNameAndGoesWhenWithdrawn(t *testing.T) {
	t.Parallel()
	f := create(t, func(p *infra.ControlPlaneParameters) { p.KubeconfigSecrets = append(p.KubeconfigSecrets, alias) })
	secret := &corev1.Secret{ObjectMeta: f.named(alias.Name), Data: map[string][]byte{"admin.conf": []byte("precious")}}
	must.Succeed(t, kube.Create(t.Context(), secret))
	f.boot()
	status := f.awaitReady()
	warned := slices.ContainsFunc(status.WarningDetails, func(w infra.Warning) bool { return w.Reason == "KubeconfigNameTaken" })
	// The team may read what the status lists.
	if must.Succeed(t, f.get(alias.Name, secret)); !warned || slices.Contains(status.KubeconfigSecrets, alias.Name) || string(secret.Data["admin.conf"]) != "precious" {
		t.Errorf("the status is %+v, and the Secret has %d bytes", status, len(secret.Data["admin.conf"]))
	}

	must.Succeed(t, kube.Delete(t.Context(), secret))
	f.patch(f.cp, `{"metadata": {"annotations": {"poke": "1"}}}`)
	f.awaitStatus(func(s *infra.ControlPlaneObservation) bool { return slices.Contains(s.KubeconfigSecrets, alias.Name) })
	eventually(t, func() error {
		own := &corev1.Secret{}
		must.Succeed(t, f.get("demo-kubeconfig", own))
		must.Succeed(t, f.get(alias.Name, secret))
		for _, key := range []string{alias.Key, alias.SecondKey} {
			if !bytes.Equal(secret.Data[key], own.Data["kubeconfig"]) {
				return fmt.Errorf("%s does not hold the kubeconfig", key)
			}
		}
		return nil
	})

	f.edit(`{"kubeconfigSecrets": null}`)
	f.awaitGone(secret)
}

func TestOfTwoClustersThatFoundANameFreeTheFirstKeepsIt(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t)
	for _, cluster := range []string{"first", "second"} {
		w, err := publish([]client.Object{place{namespace, cluster}.kubeconfigSecret(alias, []byte(cluster))}, nil)
		must.Succeed(t, err)
		must.Succeed(t, w.execute(t.Context(), client.WithFieldOwner(kube, "provider")))
	}
	secret := &corev1.Secret{}
	must.Succeed(t, kube.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: alias.Name}, secret))
	if got := string(secret.Data[alias.Key]); got != "first" {
		t.Errorf("the Secret is the %s cluster's", got)
	}
}
