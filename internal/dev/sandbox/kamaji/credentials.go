package kamaji

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	api "github.com/skerry-dev/skerry/internal/host/kamaji"
)

// A keyPair is a Secret with a certificate and its key.
type keyPair struct{ component, base string }

var (
	caPair               = keyPair{"ca", "ca"}
	frontProxyCAPair     = keyPair{"front-proxy-ca-certificate", "front-proxy-ca"}
	accountsPair         = keyPair{"sa-certificate", "sa"}
	serverPair           = keyPair{"api-server-certificate", "apiserver"}
	kubeletClientPair    = keyPair{"api-server-kubelet-client-certificate", "apiserver-kubelet-client"}
	frontProxyClientPair = keyPair{"front-proxy-client-certificate", "front-proxy-client"}
	datastorePair        = keyPair{"datastore-certificate", "server"}
	konnectivityPair     = keyPair{"konnectivity-certificate", "tls"}
)

func (k keyPair) read(data map[string][]byte) pki.Pair {
	return pki.Pair{Cert: data[k.base+".crt"], Key: data[k.base+".key"]}
}

func (k keyPair) write(p pki.Pair) map[string][]byte {
	return map[string][]byte{k.base + ".crt": p.Cert, k.base + ".key": p.Key}
}

const datastoreConfig = "datastore-config"

// issue writes the control plane's Secrets, and points its status at them.
func (r *reconciler) issue(ctx context.Context, tcp *api.TenantControlPlane, address string) (*issuer, error) {
	namespace := &corev1.Namespace{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: tcp.Namespace}, namespace); err != nil {
		return nil, err
	}
	lifetime, _ := time.ParseDuration(cmp.Or(tcp.Annotations[AnnotationLifetime], namespace.Annotations[AnnotationLifetime]))
	i := &issuer{ctx: ctx, r: r, tcp: tcp, lifetime: cmp.Or(lifetime, 365*24*time.Hour), renewal: time.Now().Add(time.Hour)}

	certs, configs := &tcp.Status.Certificates, &tcp.Status.Kubeconfig
	i.ca = i.authority(caPair, &certs.CA)
	frontProxyCA := i.authority(frontProxyCAPair, &certs.FrontProxyCA)
	i.authority(accountsPair, &certs.SA)
	i.leaf(serverPair, &certs.APIServer, i.ca, pki.Subject{Name: "kube-apiserver", Hosts: serverNames(tcp, address)})
	i.leaf(kubeletClientPair, &certs.APIServerKubeletClient, i.ca, pki.Subject{Name: kube.KubeletClientUser})
	i.leaf(frontProxyClientPair, &certs.FrontProxyClient, frontProxyCA, pki.Subject{Name: kube.FrontProxyUser})

	endpoint, service := tcp.Status.ControlPlaneEndpoint, fmt.Sprintf("%s.%s.svc:%d", tcp.Name, tcp.Namespace, tcp.Spec.NetworkProfile.Port)
	local := fmt.Sprint("localhost:", tcp.Spec.NetworkProfile.Port)
	i.kubeconfigs("controller-manager-kubeconfig", &configs.ControllerManager, map[string]login{"controller-manager.conf": {local, pki.Subject{Name: "system:kube-controller-manager"}}})
	i.kubeconfigs("scheduler-kubeconfig", &configs.Scheduler, map[string]login{"scheduler.conf": {local, pki.Subject{Name: "system:kube-scheduler"}}})

	// No pod mounts the Secrets that follow, so a change of theirs rolls none.
	mounted := i.mounted
	admin := pki.Subject{Name: "kubernetes-admin", Groups: []string{"kubeadm:cluster-admins"}}
	i.kubeconfigs("admin-kubeconfig", &configs.Admin, map[string]login{
		api.KeyAdmin: {endpoint, admin}, api.KeyAdminService: {service, admin},
		api.KeySuperAdmin: {endpoint, kube.Admin}, api.KeySuperAdminService: {service, kube.Admin},
	})
	i.leaf(datastorePair, &api.SecretStatus{}, r.storeCA, pki.Subject{Name: schema(tcp)})
	tunnel := &tcp.Status.Addons.Konnectivity
	if tunnel.Enabled = tcp.Spec.Addons.Konnectivity != nil; tunnel.Enabled {
		server := pki.Subject{Name: "system:konnectivity-server"}
		i.leaf(konnectivityPair, &tunnel.Certificate, i.ca, server)
		i.kubeconfigs("konnectivity-kubeconfig", &tunnel.Kubeconfig, map[string]login{"konnectivity-server.conf": {local, server}})
	}
	i.mounted = mounted
	return i, cmp.Or(i.err, r.writeStorage(ctx, tcp))
}

func (r *reconciler) writeStorage(ctx context.Context, tcp *api.TenantControlPlane) error {
	secret, user := &corev1.Secret{}, cmp.Or(tcp.Spec.DataStoreUsername, string(tcp.UID))
	err := r.own(ctx, tcp, tcp.Name+"-"+datastoreConfig, datastoreConfig, secret, func() error {
		if secret.DeletionTimestamp.IsZero() {
			controllerutil.AddFinalizer(secret, secretFinalizer)
		}
		secret.Data = map[string][]byte{"DB_CONNECTION_STRING": []byte(kube.EtcdAddress), "DB_SCHEMA": []byte(schema(tcp)), "DB_USER": []byte(user)}
		return nil
	})
	tcp.Status.Storage = api.StorageStatus{
		Driver: "etcd", DataStoreName: tcp.Spec.DataStore,
		Config: api.SecretStatus{SecretName: secret.Name, Checksum: checksum(secret.Data)},
		Setup:  api.StorageSetup{Schema: schema(tcp), User: user},
	}
	return err
}

func serverNames(tcp *api.TenantControlPlane, address string) []string {
	n, service := tcp.Spec.NetworkProfile, tcp.Name+"."+tcp.Namespace+".svc"
	services, _ := netip.ParsePrefix(n.ServiceCIDRs[0])
	return append([]string{
		"localhost", "127.0.0.1", address, nthAddress(services, 1).String(), tcp.Name, service, service + ".cluster.local",
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + n.ClusterDomain,
	}, n.CertSANs...)
}

// A login is whom a kubeconfig connects as, and where.
type login struct {
	Server string
	User   pki.Subject
}

func (l login) kubeconfig(cluster string, ca pki.Pair, lifetime time.Duration) ([]byte, error) {
	l.User.Lifetime = lifetime
	pair, err := ca.Issue(l.User)
	if err != nil {
		return nil, err
	}
	return clientcmd.Write(ca.Kubeconfig(cluster, "https://"+l.Server, pair.User()))
}

func checksum(values ...any) string {
	data, _ := json.Marshal(values)
	return fmt.Sprintf("%.16x", sha256.Sum256(data))
}
