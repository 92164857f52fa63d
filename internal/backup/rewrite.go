package backup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/skerry-dev/skerry/internal/names"
)

// KeyKubeSystem is the key of the namespace whose UID identifies a cluster's data.
const KeyKubeSystem = "namespaces/kube-system"

// FolderServices holds the Services.
const FolderServices = "services/specs/"

// machinePrefixes start the keys that describe machines which no longer exist.
var machinePrefixes = []string{
	"minions/", "csinodes/", "pods/", "leases/", "volumeattachments/", "certificatesigningrequests/", "secrets/kube-system/bootstrap-token-",
}

// writtenAgain are the keys that Kamaji and the API server write for the cluster's present
// address and CAs. The last is only ever added to, so a clone would trust the original's CAs.
var writtenAgain = []string{
	"configmaps/kube-public/cluster-info", "configmaps/kube-system/kubeadm-config", "configmaps/kube-system/kubelet-config",
	"configmaps/kube-system/extension-apiserver-authentication",
}

var protobufCodec = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

// A Rewrite fits a backup's objects to the cluster that they are restored into.
type Rewrite struct {
	// From decrypts Secrets, and To encrypts them. Either may be nil.
	From, To *SecretsKey
	// RenameVolume, if set, gives the DataVolume that takes the place of one in the backup.
	RenameVolume func(name string) string
	// NewLoadBalancers gives each such Service a new UID, after which its Service on the host is named.
	NewLoadBalancers bool
	// NewTokens empties service account token Secrets. The cluster then fills them with its own.
	NewTokens bool
}

// Onto returns a visitor that passes on what is restored, as it is to be stored.
func (r Rewrite) Onto(put Visitor) Visitor {
	return func(key string, value []byte) (err error) {
		switch {
		case slices.Contains(writtenAgain, key), slices.ContainsFunc(machinePrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }):
			return nil
		case strings.HasPrefix(key, "secrets/"):
			value, err = r.secret(value)
		case strings.HasPrefix(key, "persistentvolumes/"):
			value, err = edit(value, &corev1.PersistentVolume{}, r.volume)
		case strings.HasPrefix(key, FolderServices):
			value, err = edit(value, &corev1.Service{}, r.service)
		}
		if err != nil {
			return DamagedError{fmt.Errorf("cannot read %s: %w", key, err)}
		}
		return put(key, value)
	}
}

func (r Rewrite) secret(value []byte) ([]byte, error) {
	value, err := r.From.decrypt(value)
	if err != nil {
		return nil, err
	}
	value, err = edit(value, &corev1.Secret{}, func(secret *corev1.Secret) bool {
		delete(secret.Data, corev1.ServiceAccountTokenKey)
		return r.NewTokens && secret.Type == corev1.SecretTypeServiceAccountToken
	})
	return r.To.encrypt(value), err
}

func (r Rewrite) volume(volume *corev1.PersistentVolume) bool {
	csi := volume.Spec.CSI
	if r.RenameVolume == nil || csi == nil || csi.Driver != names.CSIDriver {
		return false
	}
	csi.VolumeHandle = r.RenameVolume(csi.VolumeHandle)
	return true
}

func (r Rewrite) service(service *corev1.Service) bool {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return false
	}
	// The cloud provider writes the address that the Service has now.
	service.Status.LoadBalancer = corev1.LoadBalancerStatus{}
	if r.NewLoadBalancers {
		service.UID = uuid.NewUUID()
	}
	return true
}

// edit returns the value untouched unless change reports that its changes are wanted.
func edit[T runtime.Object](value []byte, object T, change func(T) bool) ([]byte, error) {
	if _, _, err := protobufCodec.Decode(value, nil, object); err != nil || !change(object) {
		return value, err
	}
	return runtime.Encode(protobufCodec, object)
}

// UIDOf returns the UID of a stored object of any kind, or "" for a value that has none or is encrypted.
func UIDOf(value []byte) types.UID {
	var object metav1.PartialObjectMetadata
	var envelope runtime.Unknown
	if data, isProtobuf := bytes.CutPrefix(value, []byte("k8s\x00")); !isProtobuf {
		_ = json.Unmarshal(value, &object)
	} else if envelope.Unmarshal(data) == nil {
		_ = object.Unmarshal(envelope.Raw)
	}
	return object.UID
}
