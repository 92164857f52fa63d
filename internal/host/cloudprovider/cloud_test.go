package cloudprovider

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/internal/catalog"
)

func TestHelpersAreConfinedPinnedAndStampWhatTheyMake(t *testing.T) {
	images := catalog.Defaults().Images
	h := Helper{Meta: metav1.ObjectMeta{Namespace: "team", Name: "demo"}, Stamp: map[string]string{"owner": "demo"}}
	objects, err := h.LoadBalancers("demo", images.CloudProvider)
	if err != nil {
		t.Fatal(err)
	}
	var settings []string
	for _, object := range append(objects, h.Storage("fast", images)...) {
		switch o := object.(type) {
		case *corev1.ConfigMap:
			settings = append(settings, o.Data["config"])
		case *rbacv1.Role:
			for _, rule := range o.Rules {
				if all := slices.Concat(rule.Resources, rule.Verbs); slices.Contains(all, "*") || slices.Contains(all, "secrets") || slices.Contains(all, "pods") {
					t.Errorf("too wide a rule: %v", rule)
				}
			}
		case *appsv1.Deployment:
			for _, c := range o.Spec.Template.Spec.Containers {
				if !strings.Contains(c.Image, "@sha256:") && !strings.Contains(c.Image, ":v") {
					t.Errorf("%s has the unpinned image %q", c.Name, c.Image)
				}
				if *c.SecurityContext.AllowPrivilegeEscalation || c.Resources.Limits.Memory().IsZero() {
					t.Errorf("%s is not confined", c.Name)
				}
				settings = append(settings, c.Args...)
				for _, variable := range c.Env {
					settings = append(settings, variable.Value)
				}
			}
		}
	}
	for _, want := range []string{`"infraLabels":{"owner":"demo"}`, "--infra-cluster-labels=owner=demo", "--cluster-name=demo", `allowList: ["fast"]`} {
		if !strings.Contains(strings.Join(settings, "\n"), want) {
			t.Errorf("no setting holds %s", want)
		}
	}
}
