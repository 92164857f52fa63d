package kamaji

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	api "github.com/skerry-dev/skerry/internal/host/kamaji"
)

const (
	annotationInputs  = "sandbox.skerry.dev/inputs"
	annotationRenewal = "sandbox.skerry.dev/renew-at"
)

// An issuer syncs a control plane's Secrets. After an error it does nothing.
type issuer struct {
	ctx      context.Context
	r        *reconciler
	tcp      *api.TenantControlPlane
	lifetime time.Duration

	ca pki.Pair
	// mounted has a checksum of each Secret so far.
	mounted []string
	// renewal is when the next certificate is due.
	renewal time.Time
	err     error
}

func (i *issuer) authority(k keyPair, status *api.SecretStatus) pki.Pair {
	return k.read(i.secret(k.component, status, "", false, func() (map[string][]byte, error) {
		pair, err := pki.NewCA(k.base)
		data := k.write(pair)
		if k == caPair {
			data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey] = pair.Cert, pair.Key
		}
		return data, err
	}))
}

func (i *issuer) leaf(k keyPair, status *api.SecretStatus, ca pki.Pair, subject pki.Subject) {
	subject.Lifetime = i.lifetime
	i.secret(k.component, status, checksum(ca, subject), true, func() (map[string][]byte, error) {
		pair, err := ca.Issue(subject)
		data := k.write(pair)
		if k == datastorePair {
			data[api.KeyCACertificate] = ca.Cert
		}
		return data, err
	})
}

func (i *issuer) kubeconfigs(component string, status *api.SecretStatus, logins map[string]login) {
	inputs := checksum(i.ca, logins, i.lifetime, i.tcp.Spec.Kubernetes.Version, i.tcp.Spec.NetworkProfile)
	i.secret(component, status, inputs, true, func() (data map[string][]byte, err error) {
		data = map[string][]byte{}
		for key, l := range logins {
			if data[key], err = l.kubeconfig(i.tcp.Name, i.ca, i.lifetime); err != nil {
				return nil, err
			}
		}
		return data, nil
	})
}

// secret returns a Secret's data, made anew if it is missing, due, asked for or
// made from other inputs. Unlike Kamaji, it never restores an edited kubeconfig.
func (i *issuer) secret(component string, status *api.SecretStatus, inputs string, expires bool, generate func() (map[string][]byte, error)) map[string][]byte {
	if i.err != nil {
		return nil
	}
	secret := &corev1.Secret{}
	i.err = i.r.own(i.ctx, i.tcp, i.tcp.Name+"-"+component, component, secret, func() (err error) {
		notes, now := secret.Annotations, time.Now()
		rotate, asked := notes[api.AnnotationRotate]
		if asked = asked && rotate == ""; asked {
			notes[api.AnnotationRotate] = now.Format(time.RFC3339)
		}
		due, _ := time.Parse(time.RFC3339, notes[annotationRenewal])
		if asked || len(secret.Data) == 0 || notes[annotationInputs] != inputs || expires && !now.Before(due) {
			due = now.Add(i.lifetime - min(24*time.Hour, i.lifetime/2))
			notes[annotationInputs], notes[annotationRenewal] = inputs, due.Format(time.RFC3339)
			secret.Data, err = generate()
		}
		if expires && due.Before(i.renewal) {
			i.renewal = due
		}
		return err
	})
	if i.err == nil {
		*status = api.SecretStatus{SecretName: secret.Name, Checksum: checksum(secret.Data)}
		i.mounted = append(i.mounted, status.Checksum)
	}
	return secret.Data
}
