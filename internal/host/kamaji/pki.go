package kamaji

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
)

// A PKI is what a control plane's Secrets say of its certificates.
// +kubebuilder:object:generate=false
type PKI struct {
	// Admin is usable only if Fault is nil.
	Admin Credentials
	Fault error
	// CAHash pins the CA, also while Admin is not usable. CARotation changes with each rotation that was asked for.
	CAHash, CARotation string
	// EncryptionKey names the key that encrypts Secrets, if there is one.
	EncryptionKey string
	// Expiry is the earliest, those inside kubeconfigs included. It is zero if there is no certificate.
	Expiry Expiry
	// Stale names the Secrets whose kubeconfig trusts a CA other than the current one.
	Stale []string
}

// An Expiry is the end of one certificate's life.
// +kubebuilder:object:generate=false
type Expiry struct {
	Secret string
	Time   time.Time
}

// ReadPKI reads the Secrets that Kamaji keeps for tcp.
func ReadPKI(tcp *TenantControlPlane, secrets []corev1.Secret) PKI {
	byName := map[string]*corev1.Secret{}
	for i := range secrets {
		byName[secrets[i].Name] = &secrets[i]
	}
	admin, ca := byName[tcp.Status.Kubeconfig.Admin.SecretName], byName[tcp.Status.Certificates.CA.SecretName]
	var pki PKI
	pki.EncryptionKey, _ = EncryptionKey(byName[tcp.Name+"-"+ComponentEncryption])
	if ca != nil {
		pki.CAHash = caHash(ca.Data[KeyCACertificate])
		// Kamaji replaces the empty request with the time of the rotation.
		if at, asked := ca.Annotations[AnnotationRotate]; asked {
			pki.CARotation = cmp.Or(at, "requested")
		}
	}
	if admin == nil || ca == nil {
		pki.Fault = errors.New("it waits for Kamaji to issue its CA and admin kubeconfig")
		return pki
	}

	for _, name := range slices.Sorted(maps.Keys(byName)) {
		pki.add(byName[name], pki.CAHash)
	}
	// The super-admin's rights need no binding that Kamaji has yet to create.
	var err error
	if pki.Admin, err = parseKubeconfig(admin.Data[KeySuperAdmin]); err != nil {
		pki.Fault = fmt.Errorf("cannot use %s in Secret %s, since %w: delete that Secret, and Kamaji issues it anew", KeySuperAdmin, admin.Name, err)
	} else if slices.Contains(pki.Stale, admin.Name) {
		pki.Fault = fmt.Errorf("it waits for Kamaji to issue Secret %s anew, for the current CA", admin.Name)
	}
	return pki
}

func (p *PKI) add(secret *corev1.Secret, currentCA string) {
	stale := false
	for key, data := range secret.Data {
		if strings.HasSuffix(key, ".conf") || strings.HasSuffix(key, ".svc") {
			credentials, err := parseKubeconfig(data)
			stale = stale || (err == nil && credentials.CAHash() != currentCA)
			data = credentials.Certificate
		}
		certificates, _ := cert.ParseCertsPEM(data) // Most keys hold something else.
		for _, c := range certificates {
			if p.Expiry.Time.IsZero() || c.NotAfter.Before(p.Expiry.Time) {
				p.Expiry = Expiry{Secret: secret.Name, Time: c.NotAfter}
			}
		}
	}
	if stale {
		p.Stale = append(p.Stale, secret.Name)
	}
}
