package ml

import (
	"cmp"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/charts"
)

// A placement is where one component's pods and volumes go.
type placement v1alpha1.MLPlacement

func (s *stack) placement(own v1alpha1.MLPlacement) placement {
	p := placement(s.spec.MLPlacement)
	p.StorageClass = cmp.Or(own.StorageClass, p.StorageClass)
	if own.NodeSelector != nil {
		p.NodeSelector = own.NodeSelector
	}
	if own.Tolerations != nil {
		p.Tolerations = own.Tolerations
	}
	return p
}

// pods sets nodeSelector and tolerations after each prefix, such as "hub.".
func (p placement) pods(v charts.Settings, prefixes ...string) {
	for _, prefix := range prefixes {
		if len(p.NodeSelector) > 0 {
			v[prefix+"nodeSelector"] = p.NodeSelector
		}
		if len(p.Tolerations) > 0 {
			v[prefix+"tolerations"] = p.Tolerations
		}
	}
}

func (p placement) volumes(v charts.Settings, key string) {
	if p.StorageClass != "" {
		v[key] = p.StorageClass
	}
}

// volumeless is the placement of a component that claims no volume.
func (s *stack) volumeless(c *Component, own v1alpha1.MLPlacement) placement {
	if own.StorageClass != "" {
		s.Warn("NoEffect", "%s.storageClass has no effect, as %[1]s claims no volume", c.Name)
	}
	return s.placement(own)
}
