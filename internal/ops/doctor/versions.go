package doctor

import (
	"context"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// docs/support.md gives the reason for each.
const (
	oldestCrossplane = "2.4.0"
	oldestKamaji     = "26.2.5"
	oldestKubeVirt   = "1.2.0"
	kamajiForV136    = "26.5.3"
	kubeVirtResizes  = "1.8.0"
)

var releaseNumber = regexp.MustCompile(`\d+\.\d+\.\d+`)

// olderThan is false of a tag with no release in it, such as latest.
func olderThan(tag, release string) bool {
	v, err := version.ParseGeneric(releaseNumber.FindString(tag))
	return err == nil && v.LessThan(version.MustParseGeneric(release))
}

func imageTag(d appsv1.Deployment) string {
	image, _, _ := strings.Cut(d.Spec.Template.Spec.Containers[0].Image, "@")
	return image[strings.LastIndex(image, ":")+1:]
}

func checkKamajiVersion(ctx context.Context, e *exam) error {
	var managers appsv1.DeploymentList
	if err := e.List(ctx, &managers, client.MatchingLabels{"app.kubernetes.io/name": "kamaji"}); err != nil || len(managers.Items) == 0 {
		return err
	}
	switch tag := imageTag(managers.Items[0]); {
	case olderThan(tag, oldestKamaji):
		e.note(Failed, "Kamaji is "+tag, "upgrade it to edge-"+oldestKamaji+" or later")
	case olderThan(tag, kamajiForV136) && e.site.DefaultVersion >= "v1.36":
		e.note(Failed, "Kamaji "+tag+" refuses the default version, "+e.site.DefaultVersion,
			"upgrade it to "+kamajiForV136+"-edge or later, or lower the Catalog's spec.defaultVersion")
	}
	return nil
}

func checkKubeVirtVersion(e *exam, running string, gates []string) {
	switch {
	case olderThan(running, oldestKubeVirt):
		e.note(Failed, "KubeVirt is "+running, "upgrade it to v"+oldestKubeVirt+" or later")
	case olderThan(running, kubeVirtResizes) && !slices.Contains(gates, "ExpandDisks"):
		e.note(Warning, "KubeVirt "+running+" does not resize a tenant's volume", "add ExpandDisks to its feature gates, or upgrade it to v"+kubeVirtResizes)
	}
}
