package programs

import (
	"os"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/version"
	"github.com/skerry-dev/skerry/test/must"
)

func TestEachNodeImageOfOursIsPublishedUnderTheCatalogsName(t *testing.T) {
	makefile, err := os.ReadFile("../../../../hack/make/image.mk")
	must.Succeed(t, err)
	_, published, _ := strings.Cut(string(makefile), "PUBLISHED_MINORS := ")
	published, _, _ = strings.Cut(published, "\n")
	for minor, v := range catalog.Defaults().Versions {
		built := catalog.NodeImage(version.Registry, patches[minor])
		if strings.HasPrefix(v.Image, version.Registry) && (v.Image != built || !strings.Contains(published, minor)) {
			t.Errorf("the Catalog names %s, but make builds %s and publishes %s", v.Image, built, published)
		}
	}
}
