package kamaji

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/internal/names"
)

// Encryption is how far a control plane is with encrypting its Secrets.
type Encryption string

// The stages, in order. While pods roll, the old ones must read what the new ones write.
const (
	EncryptionOff Encryption = ""
	// EncryptionReads has every pod able to decrypt, and none encrypt.
	EncryptionReads Encryption = "Reads"
	// EncryptionWrites encrypts what is written. Older Secrets are still plain.
	EncryptionWrites Encryption = "Writes"
	EncryptionDone   Encryption = "Done"
)

// ComponentEncryption names the Secret with the key, as Kamaji's components name its own.
const ComponentEncryption = "encryption"

const (
	encryptionFolder = "/etc/skerry/encryption"
	readsFile        = "reads.yaml"
	writesFile       = "writes.yaml"
	encryptionConfig = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{resources: [secrets], providers: [%s, %s]}]
`
)

// Writes reports whether new Secrets are stored encrypted.
func (e Encryption) Writes() bool { return e == EncryptionWrites || e == EncryptionDone }

func (e Encryption) configure(tcp *TenantControlPlane) {
	if e == EncryptionOff {
		return
	}
	file, d := readsFile, &tcp.Spec.ControlPlane.Deployment
	if e.Writes() {
		file = writesFile
	}
	source := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: tcp.Name + "-" + ComponentEncryption}}
	d.mount(ComponentEncryption, encryptionFolder, source, "--encryption-provider-config="+encryptionFolder+"/"+file)
}

// NewEncryptionSecret returns a new key. It goes with tcp, as the data that it encrypts does.
func NewEncryptionSecret(tcp *TenantControlPlane) *corev1.Secret {
	key := make([]byte, 32)
	rand.Read(key)
	labels := names.ControlPlaneLabels(tcp.Name)
	labels[LabelName], labels[LabelComponent] = tcp.Name, ComponentEncryption
	box, plain := fmt.Sprintf("{secretbox: {keys: [{name: %s, secret: %q}]}}", keyName(key), base64.StdEncoding.EncodeToString(key)), "{identity: {}}"
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: tcp.Namespace, Name: tcp.Name + "-" + ComponentEncryption, Labels: labels,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: GroupVersion.String(), Kind: "TenantControlPlane", Name: tcp.Name, UID: tcp.UID}},
		},
		Immutable: new(true),
		Data: map[string][]byte{
			"key": key, readsFile: fmt.Appendf(nil, encryptionConfig, plain, box), writesFile: fmt.Appendf(nil, encryptionConfig, box, plain),
		},
	}
}

// EncryptionKey returns the key in such a Secret and its name, which gives nothing of it away.
func EncryptionKey(secret *corev1.Secret) (name string, key []byte) {
	if secret == nil || len(secret.Data["key"]) != 32 {
		return "", nil
	}
	return keyName(secret.Data["key"]), secret.Data["key"]
}

func keyName(key []byte) string { return fmt.Sprintf("key-%.6x", sha256.Sum256(key)) }
