package gpu

import (
	"slices"

	virtv1 "kubevirt.io/api/core/v1"
)

// An entry is an item of either of KubeVirt's lists, without its name.
type entry struct {
	PCI      string `json:"pci,omitempty"`
	Mediated string `json:"mediated,omitempty"`
	External bool   `json:"external,omitempty"`
}

func (p *Permits) section() *virtv1.PermittedHostDevices {
	if s := p.kubevirt.Spec.Configuration.PermittedHostDevices; s != nil {
		return s
	}
	return &virtv1.PermittedHostDevices{}
}

// entries returns each model's entry. A model may have several, for several
// selectors: then Skerry's own stands for them.
func (p *Permits) entries() map[string]entry {
	all := map[string]entry{}
	note := func(model string, e entry) {
		if _, known := all[model]; !known || e == p.record.Added[model] {
			all[model] = e
		}
	}
	for _, d := range p.section().PciHostDevices {
		note(d.ResourceName, pciEntry(d))
	}
	for _, d := range p.section().MediatedDevices {
		note(d.ResourceName, mediatedEntry(d))
	}
	return all
}

func pciEntry(d virtv1.PciHostDevice) entry {
	return entry{PCI: d.PCIVendorSelector, External: d.ExternalResourceProvider}
}

func mediatedEntry(d virtv1.MediatedHostDevice) entry {
	return entry{Mediated: d.MDEVNameSelector, External: d.ExternalResourceProvider}
}

// add puts an entry in the place of Skerry's earlier one, if there is one.
func (p *Permits) add(model string, e entry) {
	p.remove(model)
	s := p.section()
	if p.kubevirt.Spec.Configuration.PermittedHostDevices == nil {
		p.kubevirt.Spec.Configuration.PermittedHostDevices, p.record.OwnsSection = s, true
	}
	if e.Mediated != "" {
		s.MediatedDevices = append(s.MediatedDevices, virtv1.MediatedHostDevice{ResourceName: model, MDEVNameSelector: e.Mediated, ExternalResourceProvider: e.External})
	} else {
		s.PciHostDevices = append(s.PciHostDevices, virtv1.PciHostDevice{ResourceName: model, PCIVendorSelector: e.PCI, ExternalResourceProvider: e.External})
	}
	p.record.Added[model] = e
}

// remove takes out the entry that Skerry added for a model, and no other.
func (p *Permits) remove(model string) {
	s, ours := p.section(), p.record.Added[model]
	s.PciHostDevices = slices.DeleteFunc(s.PciHostDevices, func(d virtv1.PciHostDevice) bool {
		return d.ResourceName == model && pciEntry(d) == ours
	})
	s.MediatedDevices = slices.DeleteFunc(s.MediatedDevices, func(d virtv1.MediatedHostDevice) bool {
		return d.ResourceName == model && mediatedEntry(d) == ours
	})
}
