package juju

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/skerry-dev/skerry/internal/catalog"
)

// nfs turns an NFS server into the cluster's shared storage. Its exports lie on
// its root disk, so the disks of all such servers add up to the size.
func (c *converter) nfs(app application) {
	shared := &c.spec.Addons.SharedStorage
	shared.Enabled = true
	c.note(Changed, app.path, "it became addons.sharedStorage, which starts empty: copy the files, and give their claims storageClassName: shared, which is not the default class")

	limits := c.constraints(app)
	if disk := c.megabytes(limits, "root-disk"); disk != nil {
		if shared.Size != nil {
			disk.Add(*shared.Size)
		}
		shared.Size = resource.NewQuantity(min(disk.Value(), catalog.MaxBytes), resource.BinarySI)
	} else {
		c.note(Changed, app.path, "it has no root-disk, so the room for its files is unknown: set addons.sharedStorage.size")
	}

	const asPod = "the server is one pod in the cluster; tune it in addons.sharedStorage.valuesOverride"
	if units := c.units(app, maxNodes); units > 1 {
		c.note(NotCarried, app.pathOf("num_units"), asPod)
	}
	if isTrue(c.text(app.section, "expose")) {
		c.note(NotCarried, app.pathOf("expose"), "only the cluster reaches the server: keep the old one for clients outside it")
	}
	app.take("channel")
	for _, rest := range []section{limits, c.options(app), app.section} {
		for _, key := range rest.keys() {
			c.note(NotCarried, rest.pathOf(key), asPod)
		}
	}
}
