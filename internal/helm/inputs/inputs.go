// Package inputs gathers what a release needs beside its chart: its values, and
// the namespaces, Secrets and ConfigMaps that must be in the target before it.
//
// Gather and Plan only read. Changes.Apply is the one place that writes.
package inputs

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/helm/values"
	"github.com/skerry-dev/skerry/internal/planner/gpushare"
)

// Sources are where inputs come from.
type Sources struct {
	Host, Target client.Reader
	// HostNamespace holds the host's Secrets and ConfigMaps.
	HostNamespace string
	Facts         map[infra.AddonFact]any
	Trust         catalogv1.TrustBundle
	// BackupCA reads the authorities of the Catalog's backup store. It is nil where there are none.
	BackupCA func(context.Context) (string, error)
}

// Inputs are those of one Addon, or of all that share a release.
type Inputs struct {
	Values, Override values.Values

	// Namespaces maps each to the labels that it must have.
	Namespaces map[string]map[string]string
	Secrets    map[client.ObjectKey]*corev1.Secret
	ConfigMaps map[client.ObjectKey]*corev1.ConfigMap
	// Kept are Secrets that the host lacks, with the generated values that must outlive the target.
	Kept map[client.ObjectKey]*corev1.Secret

	// GPUs is what the MIG and time-slicing ConfigMaps say.
	GPUs gpushare.Layout
	// Hidden is the text that came from Secrets.
	Hidden Hidden
	// Unsettled is true while a generated value has yet to be stored.
	Unsettled bool
}

// New returns empty inputs.
func New() *Inputs {
	return &Inputs{
		Namespaces: map[string]map[string]string{},
		Secrets:    map[client.ObjectKey]*corev1.Secret{},
		ConfigMaps: map[client.ObjectKey]*corev1.ConfigMap{},
		Kept:       map[client.ObjectKey]*corev1.Secret{},
	}
}

// A gathering is one Addon's inputs on their way.
type gathering struct {
	Sources
	*Inputs
	namespace string
}

// Gather reads an Addon's inputs. A value that has yet to be generated differs
// from call to call, until Changes.Apply has stored one.
func Gather(ctx context.Context, from Sources, p *infra.AddonParameters) (*Inputs, error) {
	g := &gathering{Sources: from, Inputs: New(), namespace: p.Namespace}
	g.needNamespace(p.Namespace, p.NamespaceLabels)
	for _, secret := range p.Secrets {
		if err := g.secret(ctx, secret); err != nil {
			return nil, fmt.Errorf("cannot make Secret %s: %w", secret.Name, err)
		}
	}
	if err := g.values(ctx, p); err != nil {
		return nil, err
	}
	for _, configMap := range p.ConfigMaps {
		if err := g.configMap(ctx, configMap); err != nil {
			return nil, err
		}
	}
	if p.TrustBundle != nil {
		if err := g.trustBundle(ctx, *p.TrustBundle); err != nil {
			return nil, fmt.Errorf("cannot make the trust bundle: %w", err)
		}
	}
	return g.Inputs, nil
}

// Add lays another Addon's inputs over these.
func (in *Inputs) Add(other *Inputs) {
	in.Values, in.Override = values.Merge(in.Values, other.Values), values.Merge(in.Override, other.Override)
	for name, labels := range other.Namespaces {
		in.needNamespace(name, labels)
	}
	maps.Copy(in.Secrets, other.Secrets)
	maps.Copy(in.ConfigMaps, other.ConfigMaps)
	maps.Copy(in.Kept, other.Kept)
	if other.GPUs.Profiles != nil {
		in.GPUs.Profiles = other.GPUs.Profiles
	}
	if other.GPUs.Slicings != nil {
		in.GPUs.Slicings, in.GPUs.DefaultSlicing = other.GPUs.Slicings, other.GPUs.DefaultSlicing
	}
	in.Hidden = append(in.Hidden, other.Hidden...)
	in.Unsettled = in.Unsettled || other.Unsettled
}

func (in *Inputs) needNamespace(name string, labels map[string]string) {
	in.Namespaces[name] = overlay(in.Namespaces[name], labels)
}

// overlay returns a new map, or nil for an empty one as the API server does.
func overlay[V any](layers ...map[string]V) map[string]V {
	merged := map[string]V{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	if len(merged) == 0 {
		return nil
	}
	return merged
}
