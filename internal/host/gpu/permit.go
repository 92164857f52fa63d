// Package gpu keeps GPU models in KubeVirt's list of permitted devices, and
// counts a host's GPUs.
package gpu

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
)

// AnnotationPermits, on the KubeVirt resource, records which entries Skerry
// added and who needs them. It is on the same object as the list so that one
// write, under one optimistic lock, changes both.
const AnnotationPermits = "skerry.dev/permitted-gpus"

type record struct {
	// Added holds Skerry's entries as it wrote them, by model. One that
	// somebody has edited since is theirs.
	Added map[string]entry `json:"added,omitempty"`
	// Holders lists the GPUDevices of each model.
	Holders map[string][]string `json:"holders,omitempty"`
	// OwnsSection is true if there was no permittedHostDevices before. An
	// empty one forbids every device, and a missing one forbids none.
	OwnsSection bool `json:"ownsSection,omitempty"`
}

// Permits edits a KubeVirt resource in memory.
type Permits struct {
	kubevirt *virtv1.KubeVirt
	record   record
}

// PermitsOf reads a KubeVirt resource. A record that was damaged counts as
// none, which makes every entry somebody else's.
func PermitsOf(kubevirt *virtv1.KubeVirt) *Permits {
	p := &Permits{kubevirt: kubevirt}
	if json.Unmarshal([]byte(kubevirt.Annotations[AnnotationPermits]), &p.record) != nil {
		p.record = record{}
	}
	if p.record.Added == nil {
		p.record.Added = map[string]entry{}
	}
	if p.record.Holders == nil {
		p.record.Holders = map[string][]string{}
	}
	return p
}

// Lists reports whether a model is permitted, whoever added it.
func (p *Permits) Lists(model string) bool {
	_, listed := p.entries()[model]
	return listed
}

// Holds reports whether a holder is recorded for a model.
func (p *Permits) Holds(model, holder string) bool {
	return slices.Contains(p.record.Holders[model], holder)
}

// Hold permits a model for as long as the holder needs it. Another writer's
// entry for the model stands as it is.
func (p *Permits) Hold(model string, device catalogv1.GPUModel, holder string) error {
	want := entry{PCI: device.PCIVendorSelector, Mediated: device.MDevNameSelector, External: device.ExternalResourceProvider}
	if !p.Lists(model) || p.owns(model) && p.record.Added[model] != want {
		if rival := p.rival(model, want); rival != "" {
			return fmt.Errorf("KubeVirt already offers this device as %s: give the model that name in the Catalog", rival)
		}
		p.add(model, want)
	}
	if !p.Holds(model, holder) {
		p.record.Holders[model] = slices.Sorted(slices.Values(append(p.record.Holders[model], holder)))
	}
	p.save()
	return nil
}

// Release ends a hold. The entry stays until Prune.
func (p *Permits) Release(model, holder string) {
	p.record.Holders[model] = slices.DeleteFunc(p.record.Holders[model], func(h string) bool { return h == holder })
	if len(p.record.Holders[model]) == 0 {
		delete(p.record.Holders, model)
	}
	p.save()
}

// Unheld lists the models that Skerry added and that nobody holds.
func (p *Permits) Unheld() []string {
	var models []string
	for model := range p.record.Added {
		if len(p.record.Holders[model]) == 0 {
			models = append(models, model)
		}
	}
	return models
}

// Prune removes Skerry's entries that nobody holds and no VM uses.
func (p *Permits) Prune(inUse map[string]bool) {
	for _, model := range p.Unheld() {
		if inUse[model] {
			continue
		}
		if p.owns(model) {
			p.remove(model)
		}
		delete(p.record.Added, model)
	}
	if len(p.record.Added) == 0 && p.record.OwnsSection {
		p.record.OwnsSection = false
		if s := p.section(); len(s.PciHostDevices)+len(s.MediatedDevices)+len(s.USB) == 0 {
			p.kubevirt.Spec.Configuration.PermittedHostDevices = nil
		}
	}
	p.save()
}

func (p *Permits) owns(model string) bool {
	added, ok := p.record.Added[model]
	return ok && added == p.entries()[model]
}

// rival names another model with the same selector. KubeVirt gives a device to
// one name only, so a second entry would take the GPUs from the first.
func (p *Permits) rival(model string, want entry) string {
	var rivals []string
	for name, e := range p.entries() {
		if name != model && strings.EqualFold(e.PCI, want.PCI) && e.Mediated == want.Mediated {
			rivals = append(rivals, name)
		}
	}
	slices.Sort(rivals)
	return strings.Join(rivals, ", ")
}

func (p *Permits) save() {
	if len(p.record.Added)+len(p.record.Holders) == 0 {
		delete(p.kubevirt.Annotations, AnnotationPermits)
		return
	}
	encoded, _ := json.Marshal(p.record)
	metav1.SetMetaDataAnnotation(&p.kubevirt.ObjectMeta, AnnotationPermits, string(encoded))
}
