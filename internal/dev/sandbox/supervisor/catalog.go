package supervisor

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	catalogv1alpha1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/addons"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
)

// missingVersions warns at apply time about a minor that was not fetched. The
// function refuses it too, but does not know the command that fetches it.
const missingVersions = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: sandbox-versions}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [skerry.dev, apps.cozystack.io]
        apiVersions: ["*"]
        resources: [kubernetesclusters, xkubernetesclusters, kubernetesclusterclaims, kuberneteses]
        operations: [CREATE, UPDATE]
  validations:
    - expression: '!(object.?spec.?version.orValue("none") in %q.split(" "))'
      messageExpression: >-
        'the sandbox has no programs for ' + object.spec.version + ': run "skerry-sandbox fetch ' +
        object.spec.version + '", then start the sandbox again'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: sandbox-versions}
spec: {policyName: sandbox-versions, validationActions: [Warn]}
`

// writeCatalog publishes the addons' charts and images, and saves and applies the Catalog.
func (s *supervisor) writeCatalog(ctx context.Context) (err error) {
	site, missing := newCatalog(s.Releases)
	for name := range catalog.Defaults().Charts {
		if site.Spec.Charts[name], err = addons.PublishChart(ctx, name); err != nil {
			return err
		}
	}
	for name, program := range s.Addons {
		if err := addons.PublishImage(ctx, "addons/"+name+":built", name, program); err != nil {
			return err
		}
	}
	text, err := yaml.Marshal(site)
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.Dir.Run("catalog.yaml"), text, 0o600); err != nil || !s.has(PartCrossplane) {
		return err
	}
	return kube.Retry(ctx, "the Catalog", func() error {
		return kube.ApplyYAML(ctx, s.client, string(text)+"---"+fmt.Sprintf(missingVersions, strings.Join(missing, " ")))
	})
}

// newCatalog offers the minors that have programs, and returns the others too.
func newCatalog(releases programs.Releases) (site *catalogv1alpha1.Catalog, missing []string) {
	spec := catalogv1alpha1.CatalogSpec{
		DefaultVersion:      releases[len(releases)-1].Minor(),
		Versions:            map[string]catalogv1alpha1.Version{},
		Charts:              map[string]catalogv1alpha1.Chart{},
		AllowHostAddons:     true,
		BaseDomain:          "sandbox.test",
		AllowedRepositories: []string{"oci://" + control.Registry},
		// Machines start in seconds here.
		Nodes: catalogv1alpha1.Nodes{
			ScaleDownAfter: &metav1.Duration{Duration: 20 * time.Second},
			TokenLifetime:  "1m", JoinTimeout: "3m", StartupTimeout: "3m", UnreadyTimeout: "1m",
			RepairBackoff: "5s", CapacityTimeout: "10s", DetachTimeout: "20s", EvacuationTimeout: "1m",
		},
	}
	for minor := range catalog.Defaults().Versions {
		if release, err := releases.Find(minor); err == nil {
			spec.Versions[minor] = catalogv1alpha1.Version{Patch: release.Version, Image: "sandbox.skerry.dev/node:" + release.Version}
		} else {
			spec.Versions[minor], missing = catalogv1alpha1.Version{Disabled: true}, append(missing, minor)
		}
	}
	return &catalogv1alpha1.Catalog{
		TypeMeta:   metav1.TypeMeta{APIVersion: catalogv1alpha1.GroupVersion.String(), Kind: catalogv1alpha1.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: catalogv1alpha1.Name},
		Spec:       spec,
	}, missing
}
