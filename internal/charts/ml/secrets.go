package ml

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

const (
	keyUsername = corev1.BasicAuthUsernameKey
	keyPassword = corev1.BasicAuthPasswordKey
	admin       = "admin"
)

// A login says where the provider finds a username and a password. No function
// ever sees either.
type login struct {
	username, password infra.AddonSecretPart
	// after lists the releases that put them there.
	after []string
}

// loginIn is the login in a Secret of the target, which a release provides.
func loginIn(secret, release string) login {
	part := func(key string) infra.AddonSecretPart {
		return infra.AddonSecretPart{TargetSecret: &infra.AddonTargetSecretKey{AddonSecretKey: infra.AddonSecretKey{Name: secret, Key: key}}}
	}
	return login{username: part(keyUsername), password: part(keyPassword), after: []string{own(release)}}
}

// externalLogin follows the credentials at a field of the spec. The name is
// unique in the stack.
func (s *stack) externalLogin(name, field string, from v1alpha1.Credentials) login {
	if from.ExistingSecretName == "" {
		return s.vaultLogin(name, field, from)
	}
	part := func(key string) infra.AddonSecretPart {
		return infra.AddonSecretPart{HostSecret: &infra.AddonSecretKey{Name: string(from.ExistingSecretName), Key: key}}
	}
	return login{username: part(keyUsername), password: part(keyPassword)}
}

// secret copies the login to a Secret, under the keys that its reader expects.
func (l login) secret(name, usernameKey, passwordKey string) infra.AddonSecret {
	return secret(name, entry(usernameKey, l.username), entry(passwordKey, l.password))
}

// newLogin is a Secret with a password that is generated once.
func newLogin(name, username string) infra.AddonSecret {
	return secret(name, entry(keyUsername, text(username)), generated(keyPassword, infra.FormatAlphanumeric))
}

func secret(name string, keys ...infra.AddonSecretEntry) infra.AddonSecret {
	return infra.AddonSecret{Name: name, Keys: keys}
}

func entry(key string, parts ...infra.AddonSecretPart) infra.AddonSecretEntry {
	return infra.AddonSecretEntry{Key: key, Parts: parts}
}

func generated(key string, format infra.AddonSecretFormat) infra.AddonSecretEntry {
	return infra.AddonSecretEntry{Key: key, Generate: format}
}

func text(s string) infra.AddonSecretPart { return infra.AddonSecretPart{Text: s} }

// An environment is a container's variables, by name.
type environment map[string]corev1.EnvVar

func (e environment) set(name, value string) { e[name] = corev1.EnvVar{Name: name, Value: value} }

// read sets a variable from a Secret of the same release.
func (e environment) read(name, secret, key string) {
	e[name] = corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key},
	}}
}

// borrow sets a variable from another component's Secret. Pods start without
// it, so that one broken component holds up no other.
func (e environment) borrow(name, secret, key string) {
	e.read(name, secret, key)
	e[name].ValueFrom.SecretKeyRef.Optional = new(true)
}

func (e environment) list() []corev1.EnvVar {
	var list []corev1.EnvVar
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, e[name])
	}
	return list
}

// literals is the form for charts that take a map of plain values.
func (e environment) literals() map[string]string {
	plain := map[string]string{}
	for name, variable := range e {
		plain[name] = variable.Value
	}
	return plain
}
