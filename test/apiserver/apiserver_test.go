package apiserver

import (
	"testing"

	"k8s.io/client-go/discovery"
)

func TestAHostServesTheUpstreamKinds(t *testing.T) {
	client := discovery.NewDiscoveryClientForConfigOrDie(Start(t, Host).Config)
	for _, groupVersion := range []string{"kamaji.clastix.io/v1alpha1", "kubevirt.io/v1", "cdi.kubevirt.io/v1beta1"} {
		if _, err := client.ServerResourcesForGroupVersion(groupVersion); err != nil {
			t.Errorf("%s: %v", groupVersion, err)
		}
	}
}
