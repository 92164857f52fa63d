package host

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	kubevirtv1 "kubevirt.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	catalogv1alpha1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	clusterinfra "github.com/skerry-dev/skerry/apis/infra/cluster/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
)

// NewScheme returns a scheme with every kind that Skerry reads or writes on a host.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme,
		apiextensionsv1.AddToScheme,
		catalogv1alpha1.AddToScheme,
		clusterinfra.AddToScheme,
		infra.AddToScheme,
		v1alpha1.AddToScheme,
		gatewayv1.Install,
		kamaji.AddToScheme,
		kubevirtv1.AddToScheme,
		cdiv1.AddToScheme,
	)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}
