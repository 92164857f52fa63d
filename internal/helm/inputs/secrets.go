package inputs

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// ErrNotYet is wrapped when something else has yet to write a Secret in the target.
var ErrNotYet = errors.New("is not there yet")

// secret adds a Secret, with the generated values that the target already has.
func (g *gathering) secret(ctx context.Context, spec infra.AddonSecret) error {
	key := client.ObjectKey{Namespace: cmp.Or(spec.Namespace, g.namespace), Name: spec.Name}
	live := &corev1.Secret{}
	if err := g.Target.Get(ctx, key, live); client.IgnoreNotFound(err) != nil {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: spec.Labels, Annotations: spec.Annotations},
		Type:       cmp.Or(spec.Type, corev1.SecretTypeOpaque),
		Data:       map[string][]byte{},
	}
	size := 0
	for _, entry := range spec.Keys {
		value, err := g.join(ctx, entry.Parts, secret.Data)
		if err != nil {
			return fmt.Errorf("key %s: %w", entry.Key, err)
		}
		if entry.Generate != "" {
			if value, err = g.generated(ctx, entry, string(live.Data[entry.Key])); err != nil {
				return fmt.Errorf("key %s: %w", entry.Key, err)
			}
			// A program in the target may have made the Secret whose value is kept. It stays theirs.
			if entry.KeepIn == "" || live.UID == "" {
				secret.Annotations = overlay(secret.Annotations, map[string]string{generatedAnnotation: "true"})
			}
			g.Hidden = append(g.Hidden, value)
		}
		if size += len(value); size > corev1.MaxSecretSize {
			return errors.New("it is larger than the limit of 1 MiB")
		}
		secret.Data[entry.Key] = []byte(value)
	}
	g.needNamespace(key.Namespace, nil)
	g.Secrets[key] = secret
	return nil
}

// generated returns the value that the host keeps, or else the target's, or else a new one.
func (g *gathering) generated(ctx context.Context, entry infra.AddonSecretEntry, inTarget string) (string, error) {
	if entry.KeepIn != "" {
		if kept, err := ReadKey(ctx, g.Host, g.HostNamespace, infra.AddonSecretKey{Name: entry.KeepIn, Key: entry.Key}); !errors.Is(err, ErrMissing) {
			return kept, err
		}
	}
	value := inTarget
	if value == "" {
		value, g.Unsettled = generate(entry.Generate), true
	}
	if entry.KeepIn != "" {
		key := client.ObjectKey{Namespace: g.HostNamespace, Name: entry.KeepIn}
		if g.Kept[key] == nil {
			g.Kept[key] = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Data: map[string][]byte{}}
		}
		g.Kept[key].Data[entry.Key] = []byte(value)
	}
	return value, nil
}

func (g *gathering) join(ctx context.Context, parts []infra.AddonSecretPart, earlier map[string][]byte) (string, error) {
	var joined strings.Builder
	for _, part := range parts {
		piece := part.Text
		switch {
		case part.Key != "":
			value, ok := earlier[part.Key]
			if !ok {
				return "", fmt.Errorf("no earlier key is named %s: list it first", part.Key)
			}
			piece = string(value)
		case part.HostSecret != nil || part.TargetSecret != nil:
			var err error
			if piece, err = g.read(ctx, part.HostSecret, part.TargetSecret); err != nil {
				return "", err
			}
		}
		if part.URLEscape {
			// A plus stands for a space only in a query.
			piece = strings.ReplaceAll(url.QueryEscape(piece), "+", "%20")
		}
		joined.WriteString(piece)
	}
	return joined.String(), nil
}

// read returns a key of the Secret that is named, on the host or in the target.
func (g *gathering) read(ctx context.Context, onHost *infra.AddonSecretKey, inTarget *infra.AddonTargetSecretKey) (text string, err error) {
	if onHost != nil {
		text, err = ReadKey(ctx, g.Host, g.HostNamespace, *onHost)
	} else {
		text, err = g.readTarget(ctx, *inTarget)
	}
	g.Hidden = append(g.Hidden, text)
	return text, err
}

func (g *gathering) readTarget(ctx context.Context, ref infra.AddonTargetSecretKey) (string, error) {
	key := client.ObjectKey{Namespace: cmp.Or(ref.Namespace, g.namespace), Name: ref.Name}
	secret, ours := g.Secrets[key]
	if !ours {
		secret = &corev1.Secret{}
		if err := g.Target.Get(ctx, key, secret); client.IgnoreNotFound(err) != nil {
			return "", fmt.Errorf("cannot read Secret %s in the cluster: %w", key, err)
		}
	}
	value, ok := secret.Data[ref.Key]
	if !ok {
		return "", fmt.Errorf("key %s of Secret %s in the cluster %w", ref.Key, key, ErrNotYet)
	}
	return string(value), nil
}

// HostSecrets names the Secrets on the host that an Addon needs someone to provide.
func HostSecrets(p *infra.AddonParameters) (found []string) {
	secret := func(ref *infra.AddonSecretKey) {
		if ref != nil {
			found = append(found, ref.Name)
		}
	}
	secret(p.KubeconfigSecretRef)
	if p.Chart != nil && p.Chart.CredentialsSecretName != "" {
		secret(&infra.AddonSecretKey{Name: p.Chart.CredentialsSecretName})
	}
	for _, from := range p.ValuesFrom {
		secret(from.HostSecret)
	}
	for _, made := range p.Secrets {
		for _, entry := range made.Keys {
			for _, part := range entry.Parts {
				secret(part.HostSecret)
			}
		}
	}
	return found
}

// ErrMissing is wrapped when a Secret or ConfigMap is not on the host.
var ErrMissing = errors.New("does not exist")

// ReadHost reads a Secret or ConfigMap on the host. The kind is for the message.
func ReadHost(ctx context.Context, host client.Reader, kind string, key client.ObjectKey, into client.Object) error {
	if key.Namespace == "" {
		return fmt.Errorf("set spec.targetNamespace to the namespace of %s %s", kind, key.Name)
	}
	err := host.Get(ctx, key, into)
	if kerrors.IsNotFound(err) {
		return fmt.Errorf("%s %s %w: create it in namespace %s", kind, key.Name, ErrMissing, key.Namespace)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s %s: %w", kind, key, err)
	}
	return nil
}

// ReadKey returns one key of a Secret on the host.
func ReadKey(ctx context.Context, host client.Reader, namespace string, ref infra.AddonSecretKey) (string, error) {
	secret := &corev1.Secret{}
	if err := ReadHost(ctx, host, "Secret", client.ObjectKey{Namespace: namespace, Name: ref.Name}, secret); err != nil {
		return "", err
	}
	value, ok := secret.Data[ref.Key]
	if !ok {
		return "", fmt.Errorf("the Secret %s has no key %s: add it", ref.Name, ref.Key)
	}
	return string(value), nil
}

func generate(format infra.AddonSecretFormat) string {
	random := make([]byte, 32)
	_, _ = rand.Read(random) // It never fails.
	switch format {
	case infra.FormatHex:
		return hex.EncodeToString(random)
	case infra.FormatFernet:
		return base64.URLEncoding.EncodeToString(random)
	default:
		return rand.Text()[:16] + strings.ToLower(rand.Text()[:16])
	}
}
