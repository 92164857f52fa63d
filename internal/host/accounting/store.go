package accounting

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A record is a ConfigMap in kube-system, where its team cannot change it and
// where it outlives the team's namespace.
const (
	labelNamespace = "skerry.dev/usage-of"
	recordKey      = "usage.json"
	version        = 1
)

// A Stored record knows its ConfigMap.
type Stored struct {
	Record
	configMap corev1.ConfigMap
}

// Namespaces lists those that have a record.
func Namespaces(ctx context.Context, kube client.Reader) ([]string, error) {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMapList"}}
	if err := kube.List(ctx, list, client.InNamespace(metav1.NamespaceSystem), client.HasLabels{labelNamespace}); err != nil {
		return nil, fmt.Errorf("cannot list the usage records: %w", err)
	}
	var namespaces []string
	for _, item := range list.Items {
		namespaces = append(namespaces, item.Labels[labelNamespace])
	}
	return namespaces, nil
}

// Read returns a namespace's record, which is empty if none is stored.
func Read(ctx context.Context, kube client.Reader, namespace string) (*Stored, error) {
	s := &Stored{Record: Record{Version: version}}
	s.configMap.ObjectMeta = metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "skerry-usage-" + namespace, Labels: map[string]string{labelNamespace: namespace}}
	key := client.ObjectKeyFromObject(&s.configMap)
	if err := kube.Get(ctx, key, &s.configMap); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("cannot read the usage of namespace %s: %w", namespace, err)
	} else if err != nil {
		return s, nil //nolint:nilerr // Nothing has been used yet.
	}
	if err := json.Unmarshal([]byte(s.configMap.Data[recordKey]), &s.Record); err != nil {
		return nil, fmt.Errorf("cannot parse %s in ConfigMap %s: restore it, or delete it to count anew: %w", recordKey, key, err)
	}
	if s.Version != version {
		return nil, fmt.Errorf("ConfigMap %s is a usage record of version %d: upgrade Skerry", key, s.Version)
	}
	for i := range s.Series {
		if s.Series[i].Days == nil {
			s.Series[i].Days = map[string]Amounts{}
		}
	}
	return s, nil
}

// Write stores the record, unless somebody else has since it was read.
func (s *Stored) Write(ctx context.Context, kube client.Writer) error {
	encoded, err := json.Marshal(s.Record)
	if err != nil {
		return err
	}
	if s.configMap.Data = map[string]string{recordKey: string(encoded)}; s.configMap.ResourceVersion == "" {
		err = kube.Create(ctx, &s.configMap)
	} else {
		err = kube.Update(ctx, &s.configMap)
	}
	if err != nil {
		return fmt.Errorf("cannot write ConfigMap %s: %w", s.configMap.Name, err)
	}
	return nil
}
